"""A paragraph of methods fit for a paper, with every default written out, and its references."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from entrotex.images.image import dimensions
from entrotex.images.sampling import Sampling
from entrotex.plugins.components import as_spec
from entrotex.plugins.spec import Spec

#: Each work by the key that a text cites it with, as ``[@key]``.
REFERENCES = {
    "fuzzy_entropy": "Hilal M, Humeau-Heurtier A. Bidimensional fuzzy entropy: principle analysis "
    "and biomedical applications. 41st Annual International Conference of the IEEE EMBS, 2019.",
    "sample_entropy": "Silva LEV et al. Two-dimensional sample entropy: assessing image texture "
    "through irregularity. Biomedical Physics & Engineering Express 2(4):045002, 2016.",
    "espinosa_entropy": "Espinosa R et al. Two-dimensional EspEn: a new approach to analyze image "
    "texture by irregularity. Entropy 23:1261, 2021.",
    "distribution_entropy": "Azami H, Escudero J, Humeau-Heurtier A. Bidimensional distribution "
    "entropy to analyze the irregularity of small-sized textures. IEEE Signal Processing Letters "
    "24(9):1338-1342, 2017.",
    "dispersion_entropy": "Azami H et al. Two-dimensional dispersion entropy: an information-"
    "theoretic method for irregularity analysis of images. Signal Processing: Image "
    "Communication 75:178-187, 2019.",
    "permutation_entropy": "Ribeiro HV, Zunino L, Lenzi EK, Santoro PA, Mendes RS. Complexity-"
    "entropy causality plane as a complexity measure for two-dimensional patterns. PLoS ONE "
    "7(8):e40689, 2012.",
    "structural_entropy": "Application of structural entropy and spatial filling factor in "
    "colonoscopy image classification.",
    "scales": "Parameter analysis of multiscale two-dimensional fuzzy and dispersion entropy "
    "measures using machine learning classification. Entropy 23(10):1303, 2021. "
    "doi:10.3390/e23101303.",
    "lbp": "Ojala T, Pietikäinen M, Mäenpää T. Multiresolution gray-scale and rotation invariant "
    "texture classification with local binary patterns. IEEE Transactions on Pattern Analysis "
    "and Machine Intelligence 24(7):971-987, 2002. doi:10.1109/TPAMI.2002.1017623.",
    "glcm": "Haralick RM, Shanmugam K, Dinstein I. Textural features for image classification. "
    "IEEE Transactions on Systems, Man, and Cybernetics SMC-3(6):610-621, 1973. "
    "doi:10.1109/TSMC.1973.4309314.",
    "temperature": "Guo C, Pleiss G, Sun Y, Weinberger KQ. On calibration of modern neural "
    "networks. Proceedings of Machine Learning Research 70:1321-1330, 2017.",
}
_SAME_SOURCE = {
    "reverse_dispersion_entropy": "dispersion_entropy",
    "statistical_complexity": "permutation_entropy",
    **dict.fromkeys(
        ["renyi_entropy", "log_filling_factor", "tile_descriptor"], "structural_entropy"
    ),
}
_IN_WORDS = {
    "auto": "the sum of a Gaussian support vector machine and a shrunken linear discriminant",
    "auto_regressor": "ridge regression on the features and a Gaussian kernel of them",
}


def literal(text: object) -> str:
    """Make a user's text show in Markdown as it is written."""
    return re.sub(r"([\\`*_\[\]<>&|~@$])", r"\\\1", " ".join(str(text).split()))


def listed(items: Sequence[str]) -> str:
    """Join words as prose does: a, b and c."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def spelled_out(estimator: Any) -> str:
    """Name an estimator with all its parameters, and cite its source."""
    name = as_spec(estimator).name
    params = {k: v for k, v in estimator.get_params(deep=False).items() if k != "n_threads"}
    code = " ".join(str(Spec(name, params)).replace("`", "'").split())
    source = _SAME_SOURCE.get(name, name)
    words = f", {_IN_WORDS[name]}" if name in _IN_WORDS else ""
    return f"`{code}`{f' [@{source}]' if source in REFERENCES else ''}{words}"


def describe_measurement(
    features: Sequence[Any], sampling: Sampling, versions: dict[str, str], *, regions: bool
) -> str:
    """Say how samples were cut from the images and measured. `features` are transformers."""
    sentences = []
    if sampling.spacing:
        spacing = dimensions(np.ravel(sampling.spacing).tolist())
        sentences.append(f"Images not already at {spacing} mm were resampled to it, linearly.")
    if sampling.resize:
        sentences.append(f"Each image was scaled to a shorter side of {sampling.resize} pixels.")
    if sampling.range:
        sentences.append("Only values from {:g} to {:g} were kept.".format(*sampling.range))
    if sampling.tile:
        covered = (
            f"{sampling.min_mask_share:.0%} or more" if sampling.min_mask_share else "any part"
        )
        rule = f"were positive if the mask covered {covered} of them"
        if not sampling.is_detector:
            covered = covered if sampling.min_mask_share else "more than half"
            rule = f"took the class that covered {covered} of them, or else were left out"
        sentences.append(
            f"Each image was cut into tiles of {sampling.tile} pixels at a step of "
            f"{sampling.stride}, which {rule}."
        )
    elif sampling.crop:
        sentences.append(f"The central {sampling.crop} pixels along each axis were kept.")
    if regions:
        sentences.append("Only windows that lay wholly inside a sample's mask were measured.")
    sentences.append(
        f"Texture was measured with entrotex {versions['entrotex']}, by "
        f"{listed(list(map(spelled_out, features)))}."
    )
    if any(getattr(each, "scales", None) and hasattr(each, "prefix") for each in features):
        sentences.append("Scale t averaged the image over blocks of t pixels a side [@scales].")
    return " ".join(sentences)


def document(paragraph: str, references: dict[str, str] | None = None) -> str:
    """Give ``methods.md``, with each ``[@key]`` numbered in turn; `references` adds some keys."""
    known, cited = REFERENCES | (references or {}), list[str]()

    def number(match: re.Match[str]) -> str:
        cited.extend({match[1]} - set(cited))
        return f"[{cited.index(match[1]) + 1}]"

    text = re.sub(rf"\[@({'|'.join(known)})\]", number, paragraph)
    works = "".join(f"{place}. {known[key]}\n" for place, key in enumerate(cited, 1))
    return f"# Methods\n\n{text}\n" + (f"\n## References\n\n{works}" if cited else "")
