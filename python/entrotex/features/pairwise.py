"""The pairwise entropies as transformers. Each takes its function's parameters, and ``color``."""

from dataclasses import dataclass

from entrotex.features.grid import Setting
from entrotex.features.kernel import Grid, TemplateFeature
from entrotex.measures import probes
from entrotex.measures.job import Probe


@dataclass(kw_only=True, repr=False, eq=False)
class _PairwiseFeature(TemplateFeature):
    precision: Grid[float | None] = None
    seed: Grid[int] = 0


@dataclass(kw_only=True, repr=False, eq=False)
class FuzzyEntropy(_PairwiseFeature):
    """Fuzzy entropy: how much less alike templates are when they grow by a pixel.

    See :func:`entrotex.fuzzy_entropy`. A grid over `r`, `n`, `normalize` and `membership` costs
    one pass over the pairs.

    Examples
    --------
    >>> FuzzyEntropy(m=[1, 2], r=0.12).get_feature_names_out().tolist()
    ['fuzzy_entropy_m=1_r=0.12', 'fuzzy_entropy_m=2_r=0.12']
    """

    prefix = "fuzzy_entropy"

    r: Grid[float] = 0.2
    n: Grid[float] = 2
    normalize: Grid[str | None] = "zscore"
    remove_mean: Grid[bool] = False
    membership: Grid[str] = "exponential"
    renormalize: Grid[bool] = False

    def probe(self, setting: Setting) -> Probe:
        template, options, own = self.split(setting)
        return probes.fuzzy(template, options, **own)


@dataclass(kw_only=True, repr=False, eq=False)
class SampleEntropy(_PairwiseFeature):
    """Sample entropy: how many matching templates stop matching when they grow by a pixel.

    See :func:`entrotex.sample_entropy`.
    """

    prefix = "sample_entropy"

    r: Grid[float] = 0.2
    normalize: Grid[str | None] = "zscore"
    renormalize: Grid[bool] = False

    def probe(self, setting: Setting) -> Probe:
        template, options, own = self.split(setting)
        return probes.sample(template, options, **own)


@dataclass(kw_only=True, repr=False, eq=False)
class EspinosaEntropy(_PairwiseFeature):
    """Espinosa entropy: how rarely two templates agree in most of their pixels.

    See :func:`entrotex.espinosa_entropy`.
    """

    prefix = "espinosa_entropy"

    r: Grid[float] = 0.5
    ps: Grid[float] = 0.7
    normalize: Grid[str | None] = "zscore"
    renormalize: Grid[bool] = False

    def probe(self, setting: Setting) -> Probe:
        template, options, own = self.split(setting)
        return probes.espinosa(template, options, **own)


@dataclass(kw_only=True, repr=False, eq=False)
class DistributionEntropy(_PairwiseFeature):
    """Distribution entropy: the entropy of the distances between all templates.

    See :func:`entrotex.distribution_entropy`.
    """

    prefix = "distribution_entropy"

    bins: Grid[int | str] = "sturges"
    normalized: Grid[bool] = True

    def probe(self, setting: Setting) -> Probe:
        template, options, own = self.split(setting)
        return probes.distribution(template, options, **own)
