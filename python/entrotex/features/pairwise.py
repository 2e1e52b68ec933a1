"""The pairwise entropies as transformers."""

from entrotex.features.kernel import Grid, TemplateFeature
from entrotex.measures import pairwise, requests


class _PairwiseFeature(TemplateFeature):
    colors = TemplateFeature.colors | {"joint": ("joint",)}

    precision: Grid[float | None] = None
    seed: Grid[int] = 0


class FuzzyEntropy(_PairwiseFeature, function=pairwise.fuzzy_entropy, request=requests.fuzzy):
    """Fuzzy entropy: how much less alike templates are when they grow by a pixel.

    r : float
        The tolerance. A grid over `r`, `n`, `normalize` and `membership` costs one pass.
    n : float
        The power of the membership function.
    """

    r: Grid[float] = 0.2
    n: Grid[float] = 2
    normalize: Grid[str | None] = "zscore"
    remove_mean: Grid[bool] = False
    membership: Grid[str] = "exponential"
    renormalize: Grid[bool] = False


class SampleEntropy(_PairwiseFeature, function=pairwise.sample_entropy, request=requests.sample):
    """Sample entropy: how many matching templates stop matching when they grow by a pixel.

    r : float
        Two pixels match if they differ by less than this.
    """

    r: Grid[float] = 0.2
    normalize: Grid[str | None] = "zscore"
    renormalize: Grid[bool] = False


class EspinosaEntropy(
    _PairwiseFeature, function=pairwise.espinosa_entropy, request=requests.espinosa
):
    """Espinosa entropy: how rarely two templates agree in most of their pixels.

    m : int
        The side of a template.
    """

    r: Grid[float] = 0.5
    ps: Grid[float] = 0.7
    normalize: Grid[str | None] = "zscore"
    renormalize: Grid[bool] = False


class DistributionEntropy(
    _PairwiseFeature, function=pairwise.distribution_entropy, request=requests.distribution
):
    """Distribution entropy: the entropy of the distances between all templates.

    m : int
        The side of a template.
    """

    bins: Grid[int | str] = "sturges"
    normalized: Grid[bool] = True
