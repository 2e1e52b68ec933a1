"""Entropies of how often each pattern occurs among an image's windows."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from entrotex._checks import Scales, template
from entrotex.measures import requests
from entrotex.measures.docstrings import documented
from entrotex.measures.inputs import ImageLike
from entrotex.measures.job import Options, measure_one


@documented
def dispersion_entropy(
    image: ImageLike,
    *,
    m: int = 2,
    c: int = 5,
    mapping: str = "ncdf",
    normalized: bool = False,
    shape: Sequence[int] | None = None,
    delay: int = 1,
    planar: bool = False,
    scales: Scales = None,
    renormalize: bool = False,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Any:
    """Dispersion entropy, −Σ p ln p.

    Each pixel is put in one of `c` classes, and p is the share of the windows that show one pattern
    of classes. Time and memory follow the number of windows.

    Parameters
    ----------
    normalized : bool
        Divide by the greatest possible value: ln c for each pixel of a window.

    References
    ----------
    Parameter Analysis of Multiscale Two-Dimensional Fuzzy and Dispersion Entropy Measures Using
    Machine Learning Classification, Entropy 23(10):1303, 2021, doi:10.3390/e23101303.

    Examples
    --------
    >>> import numpy as np
    >>> chessboard = np.indices((9, 9)).sum(axis=0) % 2
    >>> round(dispersion_entropy(chessboard), 4)  # two patterns, so ln 2
    0.6931
    """
    window, options = (
        template(m, shape, delay),
        Options.checked(composite, renormalize, planar=planar),
    )
    request = requests.dispersion(window, options, c=c, mapping=mapping, normalized=normalized)
    return measure_one(request, image, mask, scales, n_threads)


@documented
def reverse_dispersion_entropy(
    image: ImageLike,
    *,
    m: int = 2,
    c: int = 5,
    mapping: str = "ncdf",
    normalized: bool = False,
    shape: Sequence[int] | None = None,
    delay: int = 1,
    planar: bool = False,
    scales: Scales = None,
    renormalize: bool = False,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Any:
    """The distance of the dispersion patterns from white noise, Σ (p − 1/K)².

    p is the share of the windows that show one pattern of `c` classes. The sum is over all K
    patterns that there could be.

    Parameters
    ----------
    normalized : bool
        Divide by the greatest possible value, 1 − 1/K.

    Examples
    --------
    >>> reverse_dispersion_entropy([[7, 7], [7, 7]], normalized=True)
    1.0
    """
    window, options = (
        template(m, shape, delay),
        Options.checked(composite, renormalize, planar=planar),
    )
    request = requests.dispersion(
        window, options, c=c, mapping=mapping, normalized=normalized, reverse=True
    )
    return measure_one(request, image, mask, scales, n_threads)


@documented
def permutation_entropy(
    image: ImageLike,
    *,
    m: int = 2,
    normalized: bool = True,
    shape: Sequence[int] | None = None,
    delay: int = 1,
    planar: bool = False,
    scales: Scales = None,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Any:
    """Permutation entropy, −Σ p ln p.

    p is the share of the windows whose pixels come in one order. Of two equal pixels, the
    earlier in reading order counts as the lower, as in ordpy.

    Parameters
    ----------
    normalized : bool
        Divide by the greatest possible value, ln k! for windows of k pixels, for a value in 0..1.

    Examples
    --------
    >>> permutation_entropy([[1, 2, 3], [4, 5, 6]])  # both windows rise in reading order
    0.0
    """
    options = Options.checked(composite, False, planar=planar)
    request = requests.permutation(template(m, shape, delay), options, normalized=normalized)
    return measure_one(request, image, mask, scales, n_threads)


@documented
def statistical_complexity(
    image: ImageLike,
    *,
    m: int = 2,
    shape: Sequence[int] | None = None,
    delay: int = 1,
    planar: bool = False,
    scales: Scales = None,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Any:
    """The statistical complexity that goes with permutation entropy, H · D / D_max.

    H is the normalised permutation entropy, and D the Jensen–Shannon divergence of the orders from
    the uniform distribution.

    Parameters
    ----------
    m : int
        The side of a window, at least 2: a square in a picture, a cube in a volume.

    Examples
    --------
    >>> import numpy as np
    >>> chessboard = np.indices((9, 9)).sum(axis=0) % 2
    >>> round(statistical_complexity(chessboard), 3)
    0.197
    """
    request = requests.complexity(
        template(m, shape, delay), Options.checked(composite, False, planar=planar)
    )
    return measure_one(request, image, mask, scales, n_threads)
