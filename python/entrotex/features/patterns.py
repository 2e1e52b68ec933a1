"""The pattern entropies as transformers."""

from functools import partial

from entrotex.features.kernel import Grid, TemplateFeature
from entrotex.measures import patterns, requests


class DispersionEntropy(
    TemplateFeature, function=patterns.dispersion_entropy, request=requests.dispersion
):
    """Dispersion entropy: the entropy of the patterns that pixels' classes form."""

    c: Grid[int] = 5
    mapping: Grid[str] = "ncdf"
    normalized: Grid[bool] = False
    renormalize: Grid[bool] = False


class ReverseDispersionEntropy(
    DispersionEntropy,
    function=patterns.reverse_dispersion_entropy,
    request=partial(requests.dispersion, reverse=True),
):
    """Reverse dispersion entropy: how far the patterns of pixels' classes are from white noise.

    normalized : bool
        Divide by the greatest possible value, 1 − 1/K.
    """


class PermutationEntropy(
    TemplateFeature, function=patterns.permutation_entropy, request=requests.permutation
):
    """Permutation entropy: the entropy of the orders that a window's pixels come in."""

    normalized: Grid[bool] = True


class StatisticalComplexity(
    TemplateFeature, function=patterns.statistical_complexity, request=requests.complexity
):
    """Statistical complexity: structure in the orders of pixels that is neither order nor noise."""
