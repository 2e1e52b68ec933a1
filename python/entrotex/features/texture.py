"""The default features for whole images."""

from entrotex.features.patterns import DispersionEntropy as Texture

__all__ = ["Texture"]
