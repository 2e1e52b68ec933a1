"""The default features for whole images and regions."""

import re
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np

from entrotex import _checks as check
from entrotex._threads import resolve_threads
from entrotex.errors import ParameterError
from entrotex.features import texture_edition1
from entrotex.features.base import Column, ImageFeature
from entrotex.images.colour import CHANNEL_NAMES
from entrotex.images.image import Batch
from entrotex.measures.inputs import Floats, Stack
from entrotex.measures.texture import SCALES, column_names, describe_texture


@dataclass(kw_only=True, repr=False, eq=False)
class Texture(ImageFeature):
    """The default features: entropies, spectra and band statistics, averaged over small windows.

    Scale s looks through square windows of 4s pixels a side that lie wholly inside the image or
    its region. Each column is the mean of what the windows show, so its expected value does not
    depend on the region's size or shape. Nor do values depend on gain or storage. An image that
    holds no window of one of the scales raises `ImageError`.

    Parameters
    ----------
    color : {"grey", "rgb", "hsv"}
        Luma is always measured. "rgb" adds the mean and the covariance of the three channels, and
        "hsv" adds hue and saturation to those.
    scales : int or sequence of 1, 2, 4 and 8, optional
        A number stands for the scales up to it. By default all four, but the workflows choose
        those that their regions can hold.
    planar : bool, optional
        Lay a volume's windows within its slices only, and not in all three planes. Workflows that
        choose the scales do so where slices are thick or too few.
    entropy_only : bool
        Keep only the columns that are entropies.
    edition : {1, 2}
        Which set of columns. A saved model records it. Edition 1 measures only pictures, at fixed
        scales, and its values depend on their size.
    n_threads : int, optional
        By default, all cores.

    Notes
    -----
    A window's blocks are the 4 x 4 sums of s x s pixels. Its spectrum is tapered, and split into up
    to five rings from ``frequency1``, the lowest. Its bands are the square roots of ``gradient``,
    ``saddle``, and the positive (``pit``) and negative (``peak``) Laplacian in its middle, each
    after smoothing to the scale in its name. The columns are:

    permutation-, dispersion-, fuzzy-entropy
        Those measures of the blocks, with 2 x 2 patterns, c=3, and m=1, r=0.5.
    structural-, renyi2-entropy
        Structural entropy and the log filling factor of the blocks' distances from their mean.
    ring
        The shares of the 30 local binary patterns of eight blocks, up to turns and mirror images.
    contrast-weighted
        How far 3 x 3 blocks form a spot, edge, line or bend, or are skewed, weighted by contrast.
    contrast, skew, log-kurtosis
        The log of the deviation, or of a band, against the brightness; the pixels' moments.
    contrast-share, skew-share
        Histograms of the windows' contrast and of the blocks' skew.
    spectral-entropy, log-power
        The Shannon entropy and the sum of a ring's power.
    alignment2, alignment4, alignment6
        How far a ring's power keeps to one, two or three axes.
    axis, agreement
        How far those axes are the image's own, and the same in two rings.
    gaussian-, renyi-entropy
        A band's entropy as a normal variable; its Rényi entropy of order 1/2, less ln N.
    correlation
        Between two bands, or a band and the brightness.
    share, smooth-share, deviation-share
        A channel's share of the brightness, that in smooth windows, and its share of the deviation.
    tint, weighted-tint, contrast-gap
        Two channels' difference in share, that weighted by log contrast, and that in contrast.
    conditional-entropy, mutual-information
        Of a channel given the other two, and of two channels, as normal variables.

    Examples
    --------
    >>> lesion = np.random.default_rng(0).integers(0, 256, (12, 10))
    >>> feature = Texture(scales=2, entropy_only=True)
    >>> feature.transform([lesion]).shape
    (1, 40)
    >>> feature.get_feature_names_out()[0]
    'texture_permutation-entropy_blocks_scale=1'
    """

    color: str = "grey"
    scales: check.Scales = None
    planar: bool | None = None
    entropy_only: bool = False
    edition: int = 2
    n_threads: int | None = None
    added_parameters: ClassVar = {"scales": None, "planar": None}

    def columns(self) -> list[Column]:
        options, scales = self._options(), self._scales()
        names = texture_edition1.names(*options) if self.edition == 1 else _kept(*options, scales)
        suffix = "_planar=True" if self.planar else ""
        return [Column(f"texture_{name}{suffix}", {}, None) for name in names]

    def measure(self, batches: list[Batch]) -> Floats:
        options, scales, threads = self._options(), self._scales(), resolve_threads(self.n_threads)
        if self.edition == 1:
            return texture_edition1.measure(batches, *options, threads)
        colour = self.color != "grey"
        stacks = [_stack(batch, colour) for batch in batches]
        table = describe_texture(stacks, scales, colour, bool(self.planar), threads)
        return table.take(list(_kept(*options, scales).values()), axis=1)

    def _options(self) -> tuple[str, bool]:
        if self.planar is not None:
            check.flag("planar", self.planar)
        if check.integer("edition", self.edition, 1, 2) == 1 and self.scales is not None:
            raise ParameterError("edition 1 of texture has fixed scales; leave scales out")
        color = check.choice("color", self.color, CHANNEL_NAMES)
        return color, check.flag("entropy_only", self.entropy_only)

    def _scales(self) -> tuple[int, ...]:
        named = SCALES if self.scales is None else check.scale_list(self.scales)
        if check.is_sequence(self.scales) and not set(named) <= set(SCALES):
            raise check.refuse("scales", self.scales, "some of 1, 2, 4 and 8")
        return tuple(scale for scale in named if scale in SCALES)


@cache
def _kept(color: str, entropy_only: bool, scales: tuple[int, ...]) -> dict[str, int]:
    """Give the names of the wanted columns, and their places among the kernel's."""
    names = [f"{name}_scale={s}" for s in scales for name in column_names(s, color != "grey")]
    return {
        name: place
        for place, name in enumerate(names)
        if (not entropy_only or re.search("entropy|information", name))
        and ("hsv" not in name or color == "hsv")
    }


def _stack(batch: Batch, colour: bool) -> Stack:
    stack = batch.stack()
    if stack.joint or not colour:
        return stack
    channels = np.broadcast_to(stack.pixels[..., None], (*stack.pixels.shape, 3))
    return stack._replace(pixels=channels, joint=True)
