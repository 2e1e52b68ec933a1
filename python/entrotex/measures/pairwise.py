"""Entropies that compare every pair of an image's templates."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from entrotex._checks import Scales, template
from entrotex.measures import requests
from entrotex.measures.docstrings import documented
from entrotex.measures.inputs import ImageLike
from entrotex.measures.job import Options, measure_one


@documented
def fuzzy_entropy(
    image: ImageLike,
    *,
    m: int = 2,
    r: float = 0.2,
    n: float = 2,
    normalize: str | None = "zscore",
    remove_mean: bool = False,
    membership: str = "exponential",
    shape: Sequence[int] | None = None,
    delay: int = 1,
    planar: bool = False,
    scales: Scales = None,
    renormalize: bool = False,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    precision: float | None = None,
    seed: int = 0,
    return_error: bool = False,
    n_threads: int | None = None,
) -> Any:
    """Fuzzy entropy, ln(Φₘ / Φₘ₊₁).

    Φₖ is the mean of exp(−dⁿ / r) over all pairs of different templates of side k, where d is their
    greatest absolute difference. Both sizes use the positions at which the larger fits.

    Parameters
    ----------
    r : float
        The tolerance of the membership function.
    n : float
        Its power.
    remove_mean : bool
        Subtract each template's own mean first, as EntropyHub does.
    membership : str
        "exponential", "gaussian", "constgaussian", "sigmoid", "bell", "gudermannian",
        "triangular", "trapezoidal1", "trapezoidal2" or "z_shaped".

    References
    ----------
    Parameter Analysis of Multiscale Two-Dimensional Fuzzy and Dispersion Entropy Measures Using
    Machine Learning Classification, Entropy 23(10):1303, 2021, doi:10.3390/e23101303.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.arange(400).reshape(20, 20) ** 2 % 251
    >>> fuzzy_entropy(image, scales=3).round(3)
    array([1.221, 2.021, 0.711])
    """
    request = requests.fuzzy(
        template(m, shape, delay),
        Options.checked(composite, renormalize, precision, seed, planar),
        r=r,
        n=n,
        normalize=normalize,
        remove_mean=remove_mean,
        membership=membership,
    )
    return measure_one(request, image, mask, scales, n_threads, return_error)


@documented
def sample_entropy(
    image: ImageLike,
    *,
    m: int = 2,
    r: float = 0.2,
    normalize: str | None = "zscore",
    shape: Sequence[int] | None = None,
    delay: int = 1,
    planar: bool = False,
    scales: Scales = None,
    renormalize: bool = False,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    precision: float | None = None,
    seed: int = 0,
    return_error: bool = False,
    n_threads: int | None = None,
) -> Any:
    """Sample entropy, ln(Bₘ / Bₘ₊₁).

    Bₖ counts the pairs of different templates of side k whose pixels all differ by less than `r`.
    If no pair of the larger size matches, the value is NaN, with a warning.

    Parameters
    ----------
    r : float
        The tolerance.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.arange(400).reshape(20, 20) ** 2 % 251
    >>> round(sample_entropy(image, m=1, r=0.5), 3)
    3.058
    """
    options = Options.checked(composite, renormalize, precision, seed, planar)
    request = requests.sample(template(m, shape, delay), options, r=r, normalize=normalize)
    return measure_one(request, image, mask, scales, n_threads, return_error)


@documented
def espinosa_entropy(
    image: ImageLike,
    *,
    m: int = 2,
    r: float = 0.5,
    ps: float = 0.7,
    normalize: str | None = "zscore",
    shape: Sequence[int] | None = None,
    delay: int = 1,
    planar: bool = False,
    scales: Scales = None,
    renormalize: bool = False,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    precision: float | None = None,
    seed: int = 0,
    return_error: bool = False,
    n_threads: int | None = None,
) -> Any:
    """Espinosa entropy, −ln D.

    D is the share of the pairs of different templates that match. If none does, the value is
    NaN, with a warning.

    Parameters
    ----------
    r : float
        Two pixels are alike if they differ by at most this. The default of half a standard
        deviation stands in for the customary 20 grey levels, which suit 8-bit images only.
    ps : float
        Two templates match if at least this share of their pixels are alike.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.arange(400).reshape(20, 20) ** 2 % 251
    >>> round(espinosa_entropy(image), 3)
    3.274
    """
    options = Options.checked(composite, renormalize, precision, seed, planar)
    request = requests.espinosa(template(m, shape, delay), options, r=r, ps=ps, normalize=normalize)
    return measure_one(request, image, mask, scales, n_threads, return_error)


@documented
def distribution_entropy(
    image: ImageLike,
    *,
    m: int = 2,
    bins: int | str = "sturges",
    normalized: bool = True,
    shape: Sequence[int] | None = None,
    delay: int = 1,
    planar: bool = False,
    scales: Scales = None,
    composite: str | None = None,
    mask: ArrayLike | None = None,
    precision: float | None = None,
    seed: int = 0,
    return_error: bool = False,
    n_threads: int | None = None,
) -> Any:
    """Distribution entropy, −Σ pᵢ ln pᵢ.

    pᵢ is the share of the pairs of different templates whose greatest absolute difference falls
    in bin i. The bins are equal, and span the distances from the least to the greatest.

    Parameters
    ----------
    bins : int or {"sturges", "rice", "sqrt", "doane"}
        The number of bins, or the rule that takes it from the number of pairs.
    normalized : bool
        Divide by the logarithm of the number of bins, for a value in 0..1.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.arange(400).reshape(20, 20) ** 2 % 251
    >>> round(distribution_entropy(image), 3)
    0.91
    """
    options = Options.checked(composite, False, precision, seed, planar)
    request = requests.distribution(
        template(m, shape, delay), options, bins=bins, normalized=normalized
    )
    return measure_one(request, image, mask, scales, n_threads, return_error)
