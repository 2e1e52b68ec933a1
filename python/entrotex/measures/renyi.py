"""Rényi entropies of an image taken as a distribution, pᵢ = |Iᵢ| / Σ|I|."""

from typing import Any

from numpy.typing import ArrayLike

from entrotex._checks import Scales
from entrotex.measures import requests
from entrotex.measures.docstrings import documented
from entrotex.measures.inputs import ImageLike
from entrotex.measures.job import measure_one


@documented
def renyi_entropy(
    image: ImageLike,
    order: float = 2,
    *,
    planar: bool = False,
    scales: Scales = None,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Any:
    """The Rényi entropy S = ln(Σ pᵢ^order) / (1 − order), with pᵢ = |Iᵢ| / Σ|I|.

    Parameters
    ----------
    order : float
        0 gives ln N, zero pixels included; 1 gives Shannon's entropy; inf gives −ln max p.
    composite : {None, "mean"}
        Average the values over all shifts of the blocks.

    References
    ----------
    Application of Structural Entropy and Spatial Filling Factor in Colonoscopy Image
    Classification, equations 3 to 6.

    Examples
    --------
    >>> round(renyi_entropy([[5, 5], [0, 0]], 2), 4)  # two equal pixels, so ln 2
    0.6931
    """
    return measure_one(
        requests.renyi(composite, order=order, planar=planar), image, mask, scales, n_threads
    )


@documented
def structural_entropy(
    image: ImageLike,
    *,
    planar: bool = False,
    scales: Scales = None,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Any:
    """The structural entropy S₁ − S₂, which tells the shape of the bright areas' profile.

    Sₖ is the Rényi entropy of order k of pᵢ = |Iᵢ| / Σ|I|.

    Parameters
    ----------
    composite : {None, "mean"}
        Average the values over all shifts of the blocks.

    Examples
    --------
    >>> import numpy as np
    >>> y, x = np.mgrid[-40:41, -40:41]
    >>> round(structural_entropy(np.exp(-(x**2 + y**2) / 50)), 4)  # a Gaussian: 1 − ln 2
    0.3069
    """
    request = requests.renyi_quantity(composite, "structural", planar)
    return measure_one(request, image, mask, scales, n_threads)


@documented
def log_filling_factor(
    image: ImageLike,
    *,
    planar: bool = False,
    scales: Scales = None,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Any:
    """ln q = S₂ − S₀, where q is the share of the image that its brightness fills.

    Sₖ is the Rényi entropy of order k of pᵢ = |Iᵢ| / Σ|I|.

    Parameters
    ----------
    composite : {None, "mean"}
        Average the values over all shifts of the blocks.

    Examples
    --------
    >>> round(log_filling_factor([[5, 5], [0, 0]]), 4)  # half of it, so ln ½
    -0.6931
    """
    return measure_one(
        requests.renyi_quantity(composite, "filling", planar), image, mask, scales, n_threads
    )
