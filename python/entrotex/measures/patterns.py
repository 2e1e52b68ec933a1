"""Entropies of how often each pattern occurs among an image's windows."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from entrotex.measures import probes
from entrotex.measures.job import Options, measure_one
from entrotex.measures.parameters import Scales, template


def dispersion_entropy(
    image: ArrayLike,
    *,
    m: int = 2,
    c: int = 5,
    mapping: str = "ncdf",
    normalized: bool = False,
    shape: Sequence[int] | None = None,
    delay: int = 1,
    scales: Scales = None,
    renormalize: bool = False,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Any:
    """Two-dimensional dispersion entropy, −Σ p ln p.

    Each pixel is put in one of `c` classes, and p is the share of the (H − m + 1)(W − m + 1)
    windows that show one pattern of classes. Time and memory follow the number of windows.

    Parameters
    ----------
    image : (H, W) array-like
        A grey image. A masked array is measured where it is not masked.
    m : int
        The side of a window.
    c : int
        The number of classes.
    mapping : {"ncdf", "linear", "equal", "kmeans"}
        Where the limits between classes lie: at the quantiles of a normal distribution with the
        image's mean and deviation; evenly over its range; at its own quantiles; or between the
        centres that k-means finds.
    normalized : bool
        Divide by the greatest possible value, m² ln c.
    shape, delay, scales, renormalize, composite, mask, n_threads
        As for :func:`fuzzy_entropy`.

    Returns
    -------
    float, or array with one value a scale if `scales` is given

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
    window, options = template(m, shape, delay), Options.checked(composite, renormalize)
    probe = probes.dispersion(window, options, c=c, mapping=mapping, normalized=normalized)
    return measure_one(probe, image, mask, scales, n_threads)


def reverse_dispersion_entropy(
    image: ArrayLike,
    *,
    m: int = 2,
    c: int = 5,
    mapping: str = "ncdf",
    normalized: bool = False,
    shape: Sequence[int] | None = None,
    delay: int = 1,
    scales: Scales = None,
    renormalize: bool = False,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Any:
    """The distance of the dispersion patterns from white noise, Σ (p − 1/K)².

    The sum is over all K = c^(m²) patterns, and `normalized` divides it by 1 − 1/K. The other
    parameters and the result are those of :func:`dispersion_entropy`.

    Examples
    --------
    >>> reverse_dispersion_entropy([[7, 7], [7, 7]], normalized=True)
    1.0
    """
    window, options = template(m, shape, delay), Options.checked(composite, renormalize)
    probe = probes.dispersion(
        window, options, c=c, mapping=mapping, normalized=normalized, reverse=True
    )
    return measure_one(probe, image, mask, scales, n_threads)


def permutation_entropy(
    image: ArrayLike,
    *,
    m: int = 2,
    normalized: bool = True,
    shape: Sequence[int] | None = None,
    delay: int = 1,
    scales: Scales = None,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Any:
    """Two-dimensional permutation entropy, −Σ p ln p.

    p is the share of the m×m windows whose pixels come in one order. Of two equal pixels, the
    earlier in reading order counts as the lower, as in ordpy.

    Parameters
    ----------
    normalized : bool
        Divide by the greatest possible value, ln (m²)!, for a value in 0..1.

    The other parameters and the result are those of :func:`dispersion_entropy`.

    Examples
    --------
    >>> permutation_entropy([[1, 2, 3], [4, 5, 6]])  # both windows rise in reading order
    0.0
    """
    options = Options.checked(composite, False)
    probe = probes.permutation(template(m, shape, delay), options, normalized=normalized)
    return measure_one(probe, image, mask, scales, n_threads)


def statistical_complexity(
    image: ArrayLike,
    *,
    m: int = 2,
    shape: Sequence[int] | None = None,
    delay: int = 1,
    scales: Scales = None,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Any:
    """The statistical complexity that goes with permutation entropy, H · D / D_max.

    H is the normalised permutation entropy, and D the Jensen–Shannon divergence of the orders from
    the uniform distribution. The parameters and the result are those of
    :func:`permutation_entropy`.

    Examples
    --------
    >>> import numpy as np
    >>> chessboard = np.indices((9, 9)).sum(axis=0) % 2
    >>> round(statistical_complexity(chessboard), 3)
    0.197
    """
    probe = probes.complexity(template(m, shape, delay), Options.checked(composite, False))
    return measure_one(probe, image, mask, scales, n_threads)
