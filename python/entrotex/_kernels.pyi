from collections.abc import Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__version__: str

_Template: TypeAlias = Sequence[int]
_MaskedStack: TypeAlias = tuple[
    NDArray[Any], NDArray[np.bool_] | None, float, Sequence[float], Sequence[int]
]

@final
class Measure:
    @property
    def outputs(self) -> int: ...
    @staticmethod
    def fuzzy(
        template: _Template,
        remove_mean: bool,
        settings: Sequence[tuple[str, float, float, str | None]],
    ) -> Measure: ...
    @staticmethod
    def sample(template: _Template, r: float, scale: str | None) -> Measure: ...
    @staticmethod
    def espinosa(template: _Template, r: float, scale: str | None, share: float) -> Measure: ...
    @staticmethod
    def distribution(template: _Template, bins: int | str, normalized: bool) -> Measure: ...
    @staticmethod
    def dispersion(
        template: _Template, classes: int, mapping: Sequence[float] | str
    ) -> Measure: ...
    @staticmethod
    def permutation(template: _Template) -> Measure: ...
    @staticmethod
    def renyi(quantities: Sequence[float | str]) -> Measure: ...

def measure(
    stacks: Sequence[_MaskedStack],
    measures: Sequence[Measure],
    scales: Sequence[int],
    composite: str | None,
    renormalize: bool,
    precision: float | None,
    seed: int,
    planar: bool,
    lenient: bool,
    threads: int,
) -> NDArray[np.float64]: ...
def coarse_grain(
    stack: _MaskedStack, scale: int, planar: bool, threads: int
) -> NDArray[np.float64]: ...
def levels(values: NDArray[np.float64]) -> NDArray[np.float64]: ...
def whole_levels(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], float] | None: ...
def available_cores() -> int: ...
def instruction_set() -> str: ...
def set_instruction_set(name: str) -> None: ...
def describe(
    stacks: Sequence[_MaskedStack],
    samples: Sequence[int],
    color: str,
    filters: tuple[Sequence[float], Sequence[float]],
    outputs: Sequence[int],
    threads: int,
) -> NDArray[np.float64]: ...
def luma(samples: NDArray[Any], threads: int) -> NDArray[np.float64]: ...
def hsv(samples: NDArray[Any]) -> NDArray[np.float64]: ...
def glcm_properties(
    levels: NDArray[np.float64], inside: NDArray[np.bool_] | None, distance: int, greys: int
) -> NDArray[np.float64]: ...
def shrink_maps(maps: NDArray[np.float32], factor: int) -> NDArray[np.float32]: ...
def blur_maps(maps: NDArray[np.float32], weights: Sequence[float]) -> NDArray[np.float32]: ...
def fill_maps(sums: NDArray[Any], weight: NDArray[Any]) -> NDArray[np.float32]: ...
def cast_rays(
    derivatives: NDArray[Any], usual: Sequence[float], radii: Sequence[int]
) -> NDArray[np.float32]: ...
def lbp_counts(
    stack: NDArray[np.float64],
    offsets: Sequence[tuple[float, float]],
    reach: int,
    counted: NDArray[np.bool_],
) -> NDArray[np.uint64]: ...
def describe_texture(
    stacks: Sequence[_MaskedStack], scales: Sequence[int], colour: bool, planar: bool, threads: int
) -> NDArray[np.float64]: ...
def widest_squares(inside: NDArray[np.bool_]) -> tuple[int, int]: ...
