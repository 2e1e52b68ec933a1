"""Bring an opened image, and its mask, to the spacing or the size at which it is measured."""

from dataclasses import replace
from typing import Any

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.image import Image, Mask
from entrotex.images.resampling import keep_range, resample
from entrotex.images.sampling import SAME_SPACING, Sampling
from entrotex.images.sizing import resize, resized_shape, scaled
from entrotex.images.slide import SAME_LEVEL, Slide


def with_pixel_size(image: Image, pixel_size: Any) -> Image:
    """Give an image that states no spacing the one that the user has given, if any."""
    if image.spacing or not pixel_size:
        return image
    axes = len(image.shape)
    if np.size(pixel_size) not in (1, axes):
        raise ImageError(
            f"it has {axes} axes, but the pixel size has {np.size(pixel_size)} numbers"
        )
    spacing = tuple(np.broadcast_to(pixel_size, axes).tolist())
    if isinstance(image, Slide):
        return Slide(image.levels, spacing, image.zoom, image.layout)
    return replace(image, spacing=spacing)


def sampling_for(image: Image, sampling: Sampling) -> Sampling:
    """Decide whether one image must be brought to the spacing that a model was trained at.

    A picture that states none is taken to be like the training images, as those of any model are.
    A slide may have been scanned at any magnification, so it is refused when it is prepared.
    """
    trained = sampling.trained_spacing
    if sampling.spacing or sampling.resize or np.size(trained or ()) != len(image.shape):
        return sampling
    if image.spacing is None:
        must_resample = isinstance(image, Slide)
    else:  # interpolation changes a texture more than a few per cent of scale do
        must_resample = not np.allclose(image.spacing, trained, rtol=SAME_LEVEL, atol=0)
    return replace(sampling, spacing=trained) if must_resample else sampling


def prepare(image: Image, sampling: Sampling, cut_from: Image | None = None) -> Image:
    """Resample an image if it is not of the wanted spacing or size, and keep the wanted values."""
    spacing = sampling.spacing
    if isinstance(image, Slide):  # its values are judged as they are read
        return image.at(spacing) if spacing else image
    if sampling.resize:
        image = resize(image, sampling.resize)
    if spacing:
        if np.size(spacing) not in (1, len(image.shape)):
            own, other = ("volume", "picture") if image.is_volume else ("picture", "volume")
            raise ImageError(f"it is a {own}, but the spacing to measure at is a {other}'s")
        if not np.allclose(image.spacing or 0, spacing, rtol=SAME_SPACING, atol=0):
            if sampling.tile:
                image = _resample_frame(image, spacing)
            else:
                image = resample(image, spacing, cut_from=cut_from)
    return keep_range(image, *sampling.range) if sampling.range else image


def resample_mask(mask: Mask | None, image: Image, sampling: Sampling) -> Mask | None:
    """Bring a mask to the grid of its whole image at the wanted spacing or size."""
    if mask is not None and sampling.resize:
        return scaled(mask, resized_shape(mask.shape, sampling.resize))
    if mask is None or not sampling.spacing:
        return mask
    shares = Image(mask.astype(np.float32), spacing=image.spacing)
    return prepare(shares, replace(sampling, range=None)).pixels >= 0.5


def _resample_frame(image: Image, spacing: Any) -> Image:
    """Resample the whole grid, where `resample` would keep only the box round the region."""
    resampled = resample(replace(image, region=None), spacing)
    if image.region is None:
        return resampled
    # A pixel that takes anything from outside the region is outside too.
    outside = Image((~image.region).astype(np.float32), spacing=image.spacing)
    return resampled.within(resample(outside, spacing).pixels == 0)
