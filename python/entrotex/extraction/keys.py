"""The keys under which finished work is cached: digests of all that went into it.

Nothing is ever looked up by name or by place, so other images, settings or versions cannot meet
an old result.
"""

import hashlib
import json
import os
import platform
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from entrotex.datasets.dataset import Dataset
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.sources import file_state, files_of, sources_of
from entrotex.extraction.table import SampleTable
from entrotex.images.image import Image
from entrotex.images.slide import Slide
from entrotex.measures.inputs import Array
from entrotex.plugins.components import learns
from entrotex.plugins.function import FunctionFeature
from entrotex.plugins.spec import Spec, is_literal

_LIBRARIES = ("entrotex", "numpy", "scipy", "scikit-learn", "scikit-image", "pillow")


@cache
def versions() -> dict[str, str]:
    """Give the versions of everything that can change a result."""
    return {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()}


def file_keys(extractor: Extractor, dataset: Dataset) -> list[bytes]:
    """Give each image's key from its files' sizes and times, so that none is read twice."""
    features = [_feature_text(feature) for feature in extractor.features]
    settings = [vars(extractor.sampling), features, extractor.names]
    settings += [repr(dataset.tile_classes)] if dataset.tile_classes else []
    method = hashlib.sha256(json.dumps(settings).encode()).digest()
    rows = (sources_of(dataset, index) for index in range(len(dataset)))
    return [hashlib.sha256(method + b"".join(map(_state, row))).digest()[:16] for row in rows]


def content_keys(extractor: Extractor, dataset: Dataset, sound: Iterable[int]) -> list[bytes]:
    """Give each image's key from its content, for a cache that outlives copying the files."""
    tried = (part for index in sound for part in extractor.stream(dataset.take([index])))
    method = digest(
        repr(extractor.sampling),
        repr(extractor.names),
        *map(estimator_digest, extractor.features),
        # One image's values tell of changed code that no version or source shows.
        next((part.values for part in tried if isinstance(part, SampleTable)), ""),
    )
    rows = (sources_of(dataset, index) for index in range(len(dataset)))
    return [digest(method, digest(*map(_content, row))) for row in rows]


def digest(*parts: bytes | str | Array) -> bytes:
    """Hash text, bytes and arrays, with their types, shapes and boundaries."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            mask = np.ma.getmaskarray(part).tobytes() if np.ma.isMaskedArray(part) else b""
            part = f"{part.dtype.str}{part.shape}".encode() + np.asarray(part).tobytes() + mask
        data = part.encode(errors="backslashreplace") if isinstance(part, str) else part
        total.update(len(data).to_bytes(8))
        total.update(data)
    return total.digest()


def file_digest(path: str) -> bytes:
    """Hash a file's content."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def named_files(value: object) -> list[bytes]:
    """Hash each file that a parameter names, such as a rule file, which may be edited."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [content for item in value for content in named_files(item)]
    if isinstance(value, str | os.PathLike) and os.path.isfile(value):  # noqa: PTH113
        return [file_digest(os.fspath(value))]
    return []


def estimator_digest(estimator: Any) -> bytes:
    """Hash what an estimator will do: its parameters, their files, and its code or version."""
    own, files = _settings_digest(estimator), named_files(estimator.get_params())
    return digest(own, *files) if files else own


def _settings_digest(estimator: Any) -> bytes:
    kind, params = type(estimator), estimator.get_params(deep=False)
    if isinstance(estimator, FunctionFeature):
        return _code_digest((kind.function, params), [kind.function, *params.values()])
    if kind.__module__.startswith("entrotex.") and is_literal(params):
        return digest(repr(versions()), str(Spec(kind.__name__, dict(sorted(params.items())))))
    return _code_digest(estimator, [estimator, *estimator.get_params().values()])


def _code_digest(whole: Any, parts: list[Any]) -> bytes:
    """Hash a plugin with its source files, since it may be edited with no new version."""
    modules = {sys.modules.get(getattr(part, "__module__", "")) for part in parts}
    files = sorted(str(getattr(module, "__file__", "")) for module in modules)
    sources = [file_digest(file) for file in files if Path(file).is_file()]
    return digest(repr(versions()), cloudpickle.dumps(whole), *sources)


def _feature_text(feature: Any) -> str:
    import joblib

    params = sorted(feature.get_params().items())
    learned = joblib.hash(feature) if learns(feature) else ""
    text = f"{type(feature).__module__}.{type(feature).__name__} {params} {learned}"
    text += "".join(content.hex() for content in named_files(dict(params)))
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)  # a function's address differs in each run


def _state(source: Any) -> bytes:
    if isinstance(source, np.ndarray):
        head = f"{source.dtype} {source.shape}".encode()
        return head + np.ma.getdata(source).tobytes() + np.ma.getmaskarray(source).tobytes()
    return file_state(source) if isinstance(source, str) else _content(source)


def _content(source: Any) -> bytes:
    if isinstance(source, Slide):
        return digest(repr((source.levels, source.zoom)))
    if isinstance(source, Image):
        return digest(source.masked(), repr((source, source.spacing)))
    if isinstance(source, str):
        return b"".join(file_digest(file) for file in files_of(source))
    if hasattr(source, "dims"):
        return digest(np.asarray(source), repr(source.dims))
    return source if isinstance(source, bytes) else digest(source)
