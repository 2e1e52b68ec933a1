"""The parameters of each measure, checked and turned into a request to the kernels.

The functions and the transformers both come through here.
"""

import math
from functools import cache

from entrotex import _checks as check
from entrotex._checks import Template
from entrotex._kernels import Measure, instruction_set
from entrotex.measures.cost import PairCost
from entrotex.measures.job import Options, Request

MAX_CLASSES = 1024
MAX_BINS = 1 << 24
NORMALIZATIONS = ("zscore", "unit", None)
MAPPINGS = ("ncdf", "linear", "equal", "kmeans")
BIN_RULES = ("sturges", "rice", "sqrt", "doane")
MEMBERSHIPS = (
    "exponential",
    "gaussian",
    "constgaussian",
    "sigmoid",
    "bell",
    "gudermannian",
    "triangular",
    "trapezoidal1",
    "trapezoidal2",
    "z_shaped",
)


def fuzzy(
    template: Template,
    options: Options,
    *,
    r: object,
    n: object,
    normalize: object,
    remove_mean: object,
    membership: object,
) -> Request:
    scale = check.choice("normalize", normalize, NORMALIZATIONS)
    function = check.choice("membership", membership, MEMBERSHIPS)
    centred = check.flag("remove_mean", remove_mean)
    return Request(
        Measure.fuzzy,
        (template, centred),
        options,
        item=(function, check.positive("r", r), check.number("n", n, 1e-3, 1e6), scale),
        normalize=scale,
        cost=PairCost(template, 4e-10, 1e-11 * (1 + centred), 1 if centred else _byte_share()),
        undefined=f"fuzzy entropy is NaN {{where}}: no two templates are near enough for the "
        f"{function} membership with r={check.plain(r)} to be above zero; use a larger r",
    )


def sample(template: Template, options: Options, *, r: object, normalize: object) -> Request:
    scale = check.choice("normalize", normalize, NORMALIZATIONS)
    return Request(
        Measure.sample,
        (template, check.positive("r", r), scale),
        options,
        normalize=scale,
        cost=PairCost(template, 0, 1.5e-12, 0.1),
        undefined=f"sample entropy is NaN {{where}}: no two {{grown}} templates "
        f"match within r={check.plain(r)}; use a larger r, a smaller m, or fuzzy entropy",
    )


def espinosa(
    template: Template, options: Options, *, r: object, ps: object, normalize: object
) -> Request:
    scale = check.choice("normalize", normalize, NORMALIZATIONS)
    return Request(
        Measure.espinosa,
        (template, check.positive("r", r), scale, check.number("ps", ps, 0, 1)),
        options,
        normalize=scale,
        cost=PairCost(template, 0, 5e-12, 0.07),
        undefined=f"Espinosa entropy is NaN {{where}}: no two templates match within "
        f"r={check.plain(r)}; use a larger r or a smaller ps",
    )


def distribution(
    template: Template, options: Options, *, bins: object, normalized: object
) -> Request:
    rule = (
        check.choice("bins", bins, BIN_RULES)
        if isinstance(bins, str)
        else check.integer("bins", bins, 2, MAX_BINS)
    )
    return Request(
        Measure.distribution,
        (template, rule, check.flag("normalized", normalized)),
        options,
        cost=PairCost(template, 4e-10, 1e-11, searches=True),
    )


def dispersion(
    template: Template,
    options: Options,
    *,
    c: object,
    mapping: object,
    normalized: object,
    reverse: bool = False,
) -> Request:
    classes = check.integer("c", c, 2, MAX_CLASSES)
    name = check.choice("mapping", mapping, MAPPINGS)
    limits = _normal_quantiles(classes) if name == "ncdf" else name
    output = 2 * reverse + check.flag("normalized", normalized)
    return Request(Measure.dispersion, (template, classes, limits), options, output)


def permutation(template: Template, options: Options, *, normalized: object) -> Request:
    return _ordinal(template, options, int(check.flag("normalized", normalized)))


def complexity(template: Template, options: Options) -> Request:
    return _ordinal(template, options, 2)


def renyi(composite: object, *, order: object, planar: object = False) -> Request:
    return renyi_quantity(composite, check.number("order", order, 0, math.inf), planar)


def renyi_quantity(composite: object, quantity: float | str, planar: object = False) -> Request:
    """`quantity` is an order, "structural" or "filling"."""
    shifts = check.choice("composite", composite, (None, "mean"))
    options = Options(shifts, planar=check.flag("planar", planar))
    return Request(Measure.renyi, (), options, item=quantity)


def _ordinal(template: Template, options: Options, output: int) -> Request:
    if max(template[:-1]) == 1:
        raise check.refuse("m", 1, "at least 2, since one pixel has no order")
    return Request(Measure.permutation, (template,), options, output)


@cache
def _byte_share() -> float:
    return 0.1 if instruction_set() == "avx512" else 0.5


@cache
def _normal_quantiles(classes: int) -> tuple[float, ...]:
    from statistics import NormalDist

    return tuple(NormalDist().inv_cdf(limit / classes) for limit in range(1, classes))
