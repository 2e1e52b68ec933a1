"""Any feature over a sliding window."""

import gzip
import inspect
import math
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from entrotex._checks import integer
from entrotex._output import MARK, FilePath, atomic_file
from entrotex._overwriting import check_file
from entrotex._progress import Progress, silent
from entrotex._warnings import restores_filters
from entrotex.datasets.dataset import Dataset
from entrotex.errors import ParameterError
from entrotex.extraction.cache import open_cache
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.failures import warn_of_damage
from entrotex.extraction.keeping import keeping
from entrotex.extraction.keys import file_keys
from entrotex.extraction.loading import open_row
from entrotex.extraction.resuming import run_cached
from entrotex.extraction.scaling import prepare
from entrotex.images.image import Image
from entrotex.images.sampling import Sampling
from entrotex.io import write_scan
from entrotex.io.reader import naming
from entrotex.io.writing import SCAN_SUFFIXES
from entrotex.measures.inputs import Floats
from entrotex.plugins.components import ready_features
from entrotex.plugins.function import feature_class
from entrotex.plugins.spec import Spec
from entrotex.workflows._parameters import documented

#: In the header of a map and of its picture, so that they replace no other output.
_MAP_MARK = f"{MARK} map"
_HEADER_BYTES = 2**20


@restores_filters
@documented
def entropy_map(
    image: Any,
    feature: Any,
    *,
    window: int,
    step: int,
    mask: Any = None,
    mask_label: int | str | None = None,
    spacing: Any = None,
    range: Any = None,
    channel: int | None = None,
    time: int | None = None,
    pixel_size: Any = None,
    keep_glass: bool = False,
    out: FilePath | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Floats:
    """Measure a feature in each window of an image.

    Each window stands alone, so entry ``[i, j]`` is the feature of
    ``image[i * step:i * step + window, j * step:j * step + window]``.

    Parameters
    ----------
    image : path, Image, or array of shape (H, W), (H, W, 3) or (D, H, W)
        In a volume the windows are cubes.
    feature : SPEC, transformer, a sequence of these, or a function of one grey image
    window : int
        Side of the windows.
    step : int
        Distance between them.
    mask : path or array, optional
        A window that is not wholly inside gives NaN, as does one on a slide's glass or on a damaged
        tile. A masked array carries its own.
    {reading}
    out : path, optional
        A file for the values as float32: ``.tif``, or ``.nii``, ``.nii.gz`` or ``.nrrd`` for a scan
        that lies over its source. A coloured picture, of a volume's fullest slice, goes beside it
        as ``.png``.
    {force}
    {progress}

    Returns
    -------
    ndarray of shape (rows, cols), or (rows, cols, columns) if the feature has several
        ``rows = (H - window) // step + 1``, and likewise ``cols``. A volume's slices come first.

    Examples
    --------
    >>> from skimage.data import gravel
    >>> entropy_map(gravel(), "dispersion_entropy", window=32, step=16).shape
    (31, 31)
    """
    side, stride = integer("window", window, 1), integer("step", step, 1)
    label = "any" if mask_label == "all" else mask_label  # one map holds them all
    sampling = Sampling(
        tile=side,
        step=stride,
        mask_label=label,
        spacing=spacing,
        range=range,
        channel=channel,
        time=time,
        pixel_size=pixel_size,
        keep_glass=keep_glass,
    )
    features = ready_features(_as_feature(feature))
    extractor = Extractor(sampling, features, in_parts=True, within_masks=True)
    dataset = keeping(Dataset([image], masks=None if mask is None else [mask]))
    outputs = None if out is None else _outputs(Path(out), dataset.files, force)
    keys = file_keys(extractor, dataset) if outputs else [b""]

    source, stored = dataset.images[0], open_row(dataset, 0, sampling)
    with naming(source if isinstance(source, str) else "the image"):
        opened = prepare(stored, sampling)
        grid = [len(axis) for axis in sampling.starts(opened.shape)]
        extractor.check_rows(math.prod(grid))
    values = np.full((*grid, len(extractor.columns)), np.nan)
    resume = outputs[0].with_name(f".{outputs[0].name}.resume") if outputs else None
    with open_cache(resume, keep=False) as cache:
        run = run_cached(extractor, dataset, cache, keys, progress or silent)
        warn_of_damage(run.failures, dataset)
        for table in run.tables():
            values[*(table.samples["origin"][:, -len(grid) :] // stride).T] = table.values
        if outputs:
            _write(values, extractor.names, opened, sampling, *outputs)
    return values[..., 0] if values.shape[-1] == 1 else values


def _as_feature(feature: Any) -> Any:
    if not (inspect.isfunction(feature) or isinstance(feature, partial)):
        return feature
    function: Any = getattr(feature, "func", feature)
    params = getattr(feature, "keywords", {})
    if function.__module__.startswith("entrotex."):  # its plugin takes all the windows at once
        return Spec(function.__name__, params)
    return feature_class(function, function.__name__, function.__module__)(**params)


def picture_beside(out: Path) -> Path:
    """Name the coloured picture of a map."""
    return out.with_name(out.name.removesuffix(".gz")).with_suffix(".png")


def _outputs(out: Path, inputs: list[str], force: bool) -> tuple[Path, Path]:
    if not out.name.lower().endswith((".tif", ".tiff", *SCAN_SUFFIXES)):
        raise ParameterError(f"the map's name must end in .tif, .nii, .nii.gz or .nrrd; got {out}")
    return check_file(out, inputs, _is_map, force), check_file(
        picture_beside(out), inputs, _is_map, force
    )


def _is_map(path: Path) -> bool:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with suppress(OSError, EOFError, zlib.error), opener(path, "rb") as file:
        return _MAP_MARK.encode() in file.read(_HEADER_BYTES)
    return False


def _write(
    values: Floats, names: list[str], image: Image, sampling: Sampling, out: Path, png: Path
) -> None:
    import tifffile

    from entrotex.plots.maps import fullest_slice, map_figure

    pages, grid = (
        np.moveaxis(values, -1, 0).astype(np.float32),
        {"window": sampling.tile or 1, "step": sampling.stride},
    )
    shown, place = pages, None
    if image.is_volume:
        shown = pages[:, place := fullest_slice(np.isfinite(pages[0]))]
    with atomic_file(png) as picture:
        map_figure(shown, names, place, **grid).savefig(picture, metadata={"Software": _MAP_MARK})
        if out.name.lower().endswith(SCAN_SUFFIXES):
            write_scan(
                out, values, image, window=grid["window"], step=grid["step"], description=_MAP_MARK
            )
            return
        with atomic_file(out) as numbers:
            stored, settings = pages[0] if len(pages) == 1 else pages, {"columns": names, **grid}
            tifffile.imwrite(
                numbers, stored, photometric="minisblack", software=_MAP_MARK, metadata=settings
            )
