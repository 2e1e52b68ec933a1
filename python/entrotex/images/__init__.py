"""`Image`, and what is done to one without any file: colour, crops and tiles."""

from entrotex.images.image import Batch, Image
from entrotex.images.sampling import Sampling

__all__ = ["Batch", "Image", "Sampling"]
