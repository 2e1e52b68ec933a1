"""Features whose whole grid goes to the kernels in one call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from entrotex._threads import resolve_threads
from entrotex.features.batch import Batch
from entrotex.features.grid import GridFeature, Setting
from entrotex.measures import parameters as check
from entrotex.measures.inputs import Floats, Stack
from entrotex.measures.job import Job, Options, Probe

_Value = TypeVar("_Value")
#: One value, or a list of them for a grid.
Grid: TypeAlias = _Value | Sequence[_Value]


@dataclass(kw_only=True, repr=False, eq=False)
class KernelFeature(GridFeature):
    """The parameters that all measures share. A subclass implements :meth:`probe`."""

    color: Grid[str] = "grey"
    scales: check.Scales = None
    composite: Grid[str | None] = None
    n_threads: int | None = None

    def probe(self, setting: Setting) -> Probe:
        """Check one setting, and turn it into a request to the kernels."""
        raise NotImplementedError

    def parts(self, setting: Setting) -> Sequence[str]:
        self.probe(setting)
        return [""]

    def measure_channel(
        self, planes: Batch, whites: list[float], settings: list[Setting], scales: list[int]
    ) -> Floats:
        job = Job([self.probe(setting) for setting in settings], scales)
        stacks = list(map(Stack.of, planes, whites))
        values = job.run(stacks, resolve_threads(self.n_threads))[..., 0]
        return values.transpose(0, 2, 1).reshape(len(values), -1)


@dataclass(kw_only=True, repr=False, eq=False)
class TemplateFeature(KernelFeature):
    """The parameters of a measure of templates."""

    m: Grid[int] = 2
    shape: Grid[Sequence[int]] | None = None
    delay: Grid[int] = 1

    @staticmethod
    def split(setting: Setting) -> tuple[check.Template, Options, Setting]:
        """Split a setting into its template, its options and the measure's own parameters."""
        own = dict(setting)
        template = check.template(own.pop("m"), own.pop("shape"), own.pop("delay"))
        options = Options.checked(
            own.pop("composite"),
            own.pop("renormalize", False),
            own.pop("precision", None),
            own.pop("seed", 0),
        )
        return template, options, own
