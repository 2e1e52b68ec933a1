"""The pattern entropies as transformers. Each takes its function's parameters, and ``color``."""

from dataclasses import dataclass
from typing import ClassVar

from entrotex.features.grid import Setting
from entrotex.features.kernel import Grid, TemplateFeature
from entrotex.measures import probes
from entrotex.measures.job import Probe


@dataclass(kw_only=True, repr=False, eq=False)
class DispersionEntropy(TemplateFeature):
    """Dispersion entropy: the entropy of the patterns that pixels' classes form.

    See :func:`entrotex.dispersion_entropy`.
    """

    prefix = "dispersion_entropy"
    _reverse: ClassVar[bool] = False

    c: Grid[int] = 5
    mapping: Grid[str] = "ncdf"
    normalized: Grid[bool] = False
    renormalize: Grid[bool] = False

    def probe(self, setting: Setting) -> Probe:
        template, options, own = self.split(setting)
        return probes.dispersion(template, options, reverse=self._reverse, **own)


class ReverseDispersionEntropy(DispersionEntropy):
    """Reverse dispersion entropy: how far those patterns are from white noise.

    See :func:`entrotex.reverse_dispersion_entropy`.
    """

    prefix = "reverse_dispersion_entropy"
    _reverse = True


@dataclass(kw_only=True, repr=False, eq=False)
class PermutationEntropy(TemplateFeature):
    """Permutation entropy: the entropy of the orders that a window's pixels come in.

    See :func:`entrotex.permutation_entropy`.
    """

    prefix = "permutation_entropy"

    normalized: Grid[bool] = True

    def probe(self, setting: Setting) -> Probe:
        template, options, own = self.split(setting)
        return probes.permutation(template, options, **own)


class StatisticalComplexity(TemplateFeature):
    """Statistical complexity: structure in those orders that is neither order nor noise.

    See :func:`entrotex.statistical_complexity`.
    """

    prefix = "statistical_complexity"

    def probe(self, setting: Setting) -> Probe:
        template, options, _ = self.split(setting)
        return probes.complexity(template, options)
