"""The Rényi quantities as transformers. Each takes its function's parameters, and ``color``."""

from dataclasses import dataclass

from entrotex.features.grid import Setting
from entrotex.features.kernel import Grid, KernelFeature
from entrotex.measures import probes
from entrotex.measures.job import Probe


@dataclass(kw_only=True, repr=False, eq=False)
class RenyiEntropy(KernelFeature):
    """Rényi entropy of the image taken as a distribution of brightness.

    See :func:`entrotex.renyi_entropy`.
    """

    prefix = "renyi_entropy"

    order: Grid[float] = 2

    def probe(self, setting: Setting) -> Probe:
        return probes.renyi(setting["composite"], order=setting["order"])


class StructuralEntropy(KernelFeature):
    """Structural entropy: the shape of the bright areas' profile.

    See :func:`entrotex.structural_entropy`.
    """

    prefix = "structural_entropy"

    def probe(self, setting: Setting) -> Probe:
        return probes.renyi_quantity(setting["composite"], "structural")


class LogFillingFactor(KernelFeature):
    """Logarithm of the share of the image that its brightness fills.

    See :func:`entrotex.log_filling_factor`.
    """

    prefix = "log_filling_factor"

    def probe(self, setting: Setting) -> Probe:
        return probes.renyi_quantity(setting["composite"], "filling")
