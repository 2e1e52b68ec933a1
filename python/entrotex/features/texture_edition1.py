"""The first edition of `Texture`. Saved models pin it, so its values must never change."""

import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain, islice

import numpy as np

from entrotex import _checks as check
from entrotex import _kernels
from entrotex.errors import EntrotexWarning, ImageError
from entrotex.features.bands import Bands, centred, mean, ratio
from entrotex.images.colour import split_channels
from entrotex.images.image import Batch
from entrotex.measures import requests
from entrotex.measures.inputs import Array, Floats, Stack, check_measurable
from entrotex.measures.job import Job, Options, Request

SCALES = (1, 2, 3, 5, 8)
#: A larger image is measured in parts, so that time stays linear and memory bounded.
PART_SIDE = 384
_FUZZY_SCALES = (1, 2, 4)
#: Pixels worked on at once: enough to pay for NumPy's calls, few enough to stay in cache.
_PIECE_PIXELS = 1 << 16

#: Columns by name, each with one value an image.
_Named = Iterator[tuple[str, Floats]]


def measure(batches: list[Batch], color: str, entropy_only: bool, threads: int) -> Floats:
    """Return one row a picture. Under 32 pixels a side, the coarse scales are NaN."""
    for index, (image, shape) in enumerate((one, b.shape) for b in batches for one in b):
        try:
            if len(shape) > 2:
                raise ImageError("it is a volume, and edition 1 of texture measures pictures")
            check_measurable(image)
        except ImageError as error:
            raise ImageError(error.reason, index) from None
    parts = [list(_parts(image)) for image in chain(*batches)]
    pieces = list(_pieces(chain.from_iterable(parts)))

    def rows_of(piece: list[Array]) -> Floats:
        levels = np.array([_levels(image) for image in piece])
        named = _describe(levels, color, entropy_only, -(-threads // len(pieces)))
        return np.column_stack([values for _, values in named])

    with ThreadPoolExecutor(threads) as pool:
        rows = chain.from_iterable(pool.map(rows_of, pieces))
        table = np.array([_average(list(islice(rows, len(own))), own) for own in parts])
    finest = [name.endswith("scale=1") for name in names(color, entropy_only)]
    if len(thin := np.flatnonzero(np.isnan(table[:, finest]).mean(axis=1) > 0.5)):
        raise ImageError("it is too small or too thin for texture at any scale", int(thin[0]))
    if np.isnan(table).any():
        message = "texture is NaN at coarse scales: an image or region is under 32 pixels a side"
        warnings.warn(message, EntrotexWarning, stacklevel=5)
    return table


@cache
def names(color: str, entropy_only: bool) -> list[str]:
    """Name the columns."""
    return [name for name, _ in _describe(np.zeros((1, 1, 1)), color, entropy_only, 1)]


def _parts(image: Array) -> Iterator[Array]:
    """Cut the box round an image's region into equal parts, and leave out the empty ones."""
    if np.ma.is_masked(image):
        inside = ~np.atleast_3d(np.ma.getmaskarray(image))[..., 0]
        rows, columns = (np.flatnonzero(inside.any(axis=axis)) for axis in (1, 0))
        image = image[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    down, across = (-(-side // PART_SIDE) for side in image.shape[:2])
    for row, column in np.ndindex(down, across):
        top, bottom = (edge * image.shape[0] // down for edge in (row, row + 1))
        left, right = (edge * image.shape[1] // across for edge in (column, column + 1))
        if not np.ma.getmask(part := image[top:bottom, left:right]).all():
            yield part


def _average(rows: list[Floats], parts: list[Array]) -> Floats:
    """Weigh each part's values, where they are defined, by its pixels."""
    if len(rows) == 1:
        return rows[0]
    weights = np.array([[np.ma.count(part)] for part in parts]) * ~np.isnan(np.array(rows))
    with np.errstate(invalid="ignore"):
        return np.nansum(weights * rows, axis=0) / weights.sum(axis=0)


def _pieces(images: Iterable[Array]) -> Iterator[list[Array]]:
    """Runs of images of one shape."""
    piece: list[Array] = []
    for image in images:
        if piece and (image.shape != piece[0].shape or len(piece) * image.size >= _PIECE_PIXELS):
            yield piece
            piece = []
        piece.append(image)
    yield piece


def _levels(image: Array) -> Floats:
    """Return the same numbers for any gain, whole if they can be, and NaN outside the region."""
    levels = np.ma.filled(image.astype(np.float64), np.nan)
    inside = ~np.isnan(levels)
    values = levels[inside]
    found = _kernels.whole_levels(values)
    levels[inside] = found[0] if found else values / np.abs(values).max()
    return levels


def _channels(levels: Floats, color: str) -> list[Floats]:
    batch = Batch(levels, -1 if levels.ndim == 4 else None, 1.0)
    return [channel.pixels for channel in split_channels(batch, color)]


def _describe(levels: Floats, color: str, entropy_only: bool, threads: int) -> _Named:
    channels = _channels(levels, "rgb")
    red, green, blue = channels
    luma = levels
    if levels.ndim == 4:
        luma = np.array([_levels(image) for image in _channels(levels, "grey")[0]])
    yield from _of_plane(luma, ("smooth", "gradient", "laplacian", "saddle"), entropy_only, threads)
    yield from _fuzzy_entropies(luma, threads)
    if color == "grey":
        return
    planes = {"red-green": red - green, "yellow-blue": red + green - 2 * blue}
    if color == "hsv":
        hue, saturation, _ = _channels(levels, "hsv")
        planes = {"hue": hue + 0 * red, "saturation": saturation + 0 * red}
    for plane_name, plane in planes.items():
        for name, values in _of_plane(plane, ("smooth",), entropy_only, threads):
            yield f"{name}_{plane_name}", values
    if not entropy_only:
        yield from _colour_shares(channels)


def _of_plane(plane: Floats, names: tuple[str, ...], entropy_only: bool, threads: int) -> _Named:
    deviation = np.sqrt(mean(centred(plane) ** 2))
    for scale in SCALES:
        bands, named = Bands(plane, scale), dict[str, Floats]()
        for band_name in names:
            band = getattr(bands, band_name)
            found = dict(_entropies(band, scale, threads))
            if not entropy_only:
                found |= _moments(band, deviation * scale**2, band_name in ("smooth", "laplacian"))
            named |= {f"{name}_{band_name}": values for name, values in found.items()}
        if "gradient" in names:
            named |= _line_entropies(bands.smooth, scale, threads)
            if not entropy_only:
                named |= zip(
                    ("alignment", "alignment-cross"), np.sqrt(bands.alignments()), strict=True
                )
                named |= {
                    f"ring_{kind}": v for kind, v in enumerate(np.sqrt(bands.ring_shares()).T)
                }
        yield from ((f"{name}_scale={scale}", values) for name, values in named.items())


def _entropies(band: Floats, scale: int, threads: int) -> _Named:
    three, six, histogram, order, structural, filling = _run(_band_job(scale), band, threads)[0]
    yield from {"dispersion3": three, "dispersion6": six}.items()
    # These crowd against a bound; the logarithm of the gap spreads them out.
    yield "log-histogram-deficit", np.log(1.001 - histogram)
    yield "log-permutation-deficit", np.log(1.001 - order)
    yield "log-structural", np.log(structural + 1e-6)
    yield "log-filling-deficit", np.log(1e-6 - filling)


def _line_entropies(smooth: Floats, scale: int, threads: int) -> _Named:
    """Entropies along rows and along columns, sorted, so that a quarter turn swaps nothing."""
    values = _run(_line_job(scale), smooth, threads)[0]
    for name, pair in [("permutation", values[:2]), ("dispersion5", values[2:])]:
        yield f"{name}_line-low", pair.min(axis=0)
        yield f"{name}_line-high", pair.max(axis=0)


def _fuzzy_entropies(luma: Floats, threads: int) -> _Named:
    names, job = _fuzzy_job()
    for scale, values in zip(_FUZZY_SCALES, _run(job, luma, threads), strict=True):
        for name, entropy in zip(names, values, strict=True):
            yield f"log-fuzzy_{name}_scale={scale}", np.log(np.maximum(entropy, 0) + 1e-3)


def _moments(band: Floats, unit: Floats, signed: bool) -> _Named:
    if not signed:
        yield "log-energy", np.log(ratio(mean(band), unit) + 1e-6)
        return
    offsets = centred(band)
    squares = offsets * offsets
    deviation = np.sqrt(mean(squares))
    yield "log-energy", np.log(ratio(deviation, unit) + 1e-6)
    yield "skew", np.arcsinh(ratio(mean(squares * offsets), deviation**3))
    yield "balance", mean(np.sign(offsets))


def _colour_shares(channels: list[Floats]) -> _Named:
    brightness = np.abs(channels).sum(axis=0)
    for name, channel, other in zip("RGB", channels, channels[1:] + channels[:1], strict=True):
        shares = ratio(channel, brightness)
        yield f"share_{name}", ratio(mean(channel), mean(brightness))
        for percent, values in zip(
            (10, 50, 90), np.nanpercentile(shares, (10, 50, 90), (1, 2)), strict=True
        ):
            yield f"share-p{percent}_{name}", values
        own, other = centred(channel), centred(other)
        correlation = ratio(mean(own * other), np.sqrt(mean(own * own) * mean(other * other)))
        yield f"log-decorrelation_{name}", np.log(1.001 - correlation)


def _run(job: Job, band: Floats, threads: int) -> Floats:
    """Return values of shape (scales, requests, images)."""
    values = np.full((len(job.scales), len(job.requests), len(band)), np.nan)
    inside = ~np.isnan(band)
    if (filled := inside.any(axis=(1, 2))).any():
        stack = Stack.of(band, 1.0) if inside.all() else Stack.of(band[filled], 1.0, inside[filled])
        values[..., filled] = job.run([stack], threads)[..., 0].transpose(1, 2, 0)
    return values


def _dispersion(template: check.Template, classes: int) -> Request:
    return requests.dispersion(template, Options(), c=classes, mapping="ncdf", normalized=True)


@cache
def _band_job(scale: int) -> Job:
    square = (2, 2, scale)
    each = [_dispersion(square, 3), _dispersion(square, 6), _dispersion((1, 1, 1), 12)]
    each.append(requests.permutation(square, Options(), normalized=True))
    each += [requests.renyi_quantity(None, name) for name in ("structural", "filling")]
    return Job(each, [1], lenient=True)


@cache
def _line_job(scale: int) -> Job:
    lines = [(1, 3, scale), (3, 1, scale)]
    orders = [requests.permutation(line, Options(), normalized=True) for line in lines]
    return Job(orders + [_dispersion(line, 5) for line in lines], [1], lenient=True)


@cache
def _fuzzy_job() -> tuple[list[str], Job]:
    fixed = {"n": 2, "normalize": "zscore", "remove_mean": False, "membership": "exponential"}
    # Estimated, so that a large image costs no more than a small one.
    each = {
        f"m={m}_r={r}": requests.fuzzy((m, m, 1), Options(precision=0.01), r=r, **fixed)
        for m in (1, 2)
        for r in (0.1, 0.5)
    }
    return list(each), Job(list(each.values()), list(_FUZZY_SCALES), lenient=True)
