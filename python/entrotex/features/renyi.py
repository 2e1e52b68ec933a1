"""The Rényi quantities as transformers."""

from functools import partial

from entrotex.features.kernel import Grid, KernelFeature
from entrotex.measures import renyi, requests

_STRUCTURAL = partial(requests.renyi_quantity, quantity="structural")
_FILLING = partial(requests.renyi_quantity, quantity="filling")


class RenyiEntropy(KernelFeature, function=renyi.renyi_entropy, request=requests.renyi):
    """Rényi entropy of the image taken as a distribution of brightness."""

    order: Grid[float] = 2


class StructuralEntropy(KernelFeature, function=renyi.structural_entropy, request=_STRUCTURAL):
    """Structural entropy, from the Rényi entropies Sₖ of the distribution of brightness."""


class LogFillingFactor(KernelFeature, function=renyi.log_filling_factor, request=_FILLING):
    """Log filling factor, from the Rényi entropies Sₖ of the distribution of brightness."""
