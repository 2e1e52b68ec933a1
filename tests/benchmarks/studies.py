"""Data sets of each kind, as users bring them, at a usual size and at ten times that."""

import json
import sys
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pandas as pd
import tifffile
from bench import lung
from PIL import Image
from skimage import data

sys.path.append(str(Path(__file__).parents[1]))
import scan_files
import slide_files

_TILE = 256


def cuts(source, shape, count, seed=0):
    """Boxes at random places in an image, which is mirrored as far as they need."""
    padding = [(0, side) for side in shape] + [(0, 0)] * (source.ndim - len(shape))
    padded = np.pad(source, padding, "symmetric")
    for corner in np.random.default_rng(seed).integers(
        0, source.shape[: len(shape)], (count, len(shape))
    ):
        yield np.ascontiguousarray(padded[tuple(map(slice, corner, corner + shape))])


def ball(shape, width=1.0):
    """A disc or a ball in the middle, whose axes are that share of the sides."""
    axes = np.ogrid[tuple(slice(-1, 1, side * 1j) for side in shape)]
    return sum(np.float32(axis) ** 2 for axis in axes) < width**2


def _listed(root, sources, shape, count, write):
    """Write a list of two classes; `write` gives a row's files."""
    rows = [
        write(root / f"{label}{index}", pixels) | {"label": label}
        for label, source in zip("ab", sources, strict=True)
        for index, pixels in enumerate(cuts(source, shape, count // 2))
    ]
    pd.DataFrame(rows).to_csv(root / "list.csv", index=False)


def _picture(suffix):
    def write(stem, pixels):
        Image.fromarray(pixels).save(path := stem.with_suffix(suffix))
        return {"path": path.name}

    return write


def _nifti(path, voxels):
    affine = np.diag([*np.multiply(scan_files.SPACING[::-1], [-1, -1, 1]), 1])
    affine[:3, 3] = np.multiply(scan_files.ORIGIN, [-1, -1, 1])
    nibabel.save(nibabel.Nifti1Image(voxels.T, affine), path)
    return path.name


def _with_tumour(write):
    def both(stem, voxels):
        mask = np.zeros(voxels.shape, np.uint8)
        mask[10:30, 30:80, 30:80] = ball((20, 50, 50))
        return {"path": write(stem, voxels), "mask": _nifti(Path(f"{stem}-mask.nii.gz"), mask)}

    return both


def _stains():
    return data.immunohistochemistry(), data.retina()[450:950, 450:950]


def _scans():
    scan = lung()[0]
    return scan, scan[:, ::2, ::2]


def grey(root, times):
    """300 grey PNG files of 128×128."""
    _listed(root, (data.grass(), data.gravel()), (128, 128), 300 * times, _picture(".png"))


def colour(root, times):
    """40 colour JPEG files of 512×512."""
    _listed(root, _stains(), (512, 512), 40 * times, _picture(".jpg"))


def photographs(root, times):
    """12 colour JPEG files of 2 megapixels, which grow in pixels."""
    _listed(root, _stains(), (int((2e6 * times) ** 0.5),) * 2, 12, _picture(".jpg"))


def cells(root, times):
    """12 grey pictures of 512×512 with 64 labelled regions each, which grow in both."""
    count = int(8 * times**0.5)
    labels = np.kron(np.arange(1, count**2 + 1).reshape(count, count), ball((64, 64), 0.75))
    Image.fromarray(labels.astype(np.uint16)).save(root / "mask.png")
    _listed(root, (data.grass(), data.gravel()), labels.shape, 12, _picture(".png"))
    regions = pd.DataFrame({"mask": "mask.png", "region": range(1, count**2 + 1)})
    pd.read_csv(root / "list.csv").merge(regions, "cross").to_csv(root / "list.csv", index=False)


def nifti(root, times):
    """20 compressed CT scans of 40×256×256, with a tumour's mask each."""
    write = _with_tumour(lambda stem, voxels: _nifti(stem.with_suffix(".nii.gz"), voxels))
    _listed(root, _scans(), (40, 256, 256), 20 * times, write)


def dicom(root, times):
    """12 DICOM series of 60×512×512 with a tumour's mask each, which grow in slices."""
    tags = {"RescaleIntercept": -1024, "RescaleSlope": 1}

    def series(stem, voxels):
        return scan_files.series(stem, (voxels + 1024).clip(0).astype(np.uint16), **tags).name

    _listed(root, _scans(), (60 * times, 512, 512), 12, _with_tumour(series))


def slide(root, times):
    """A JPEG slide of 8192×8192, a quarter of it tissue of two classes, which grows in pixels."""
    count = int(32 * times**0.5)
    tiles = [np.full((_TILE, _TILE, 3), slide_files.GLASS, np.uint8)]
    tiles += [tile for stain in _stains() for tile in cuts(stain, (_TILE, _TILE), 50)]
    choice = np.random.default_rng(0).integers(1, 51, (count, count))
    choice[:, count // 2 :] += 50
    choice *= ball(choice.shape, 0.56)
    packed = [bytes(imagecodecs.jpeg8_encode(tile, level=80)) for tile in tiles]
    small = np.array([t.reshape(16, 16, 16, 16, 3).mean(axis=(1, 3)) for t in tiles], np.uint8)
    level = small[choice].swapaxes(1, 2).reshape(16 * count, 16 * count, 3)
    options = {"tile": (_TILE, _TILE), "compression": "jpeg", "metadata": None}
    options["description"] = "Aperio Image Library v1\n|MPP = 0.5"
    side = count * _TILE
    with tifffile.TiffWriter(root / "a0.svs") as tiff:
        tiff.write(
            (packed[i] for i in choice.ravel()), shape=(side, side, 3), dtype="u1", **options
        )
        tiff.write(level[::4, ::4], **options | {"tile": None})
        tiff.write(level, **options)
    drawn = [
        slide_files.annotation(
            label, slide_files.ring(0.3 * side, left, 0.7 * side, left + 0.15 * side)
        )
        for label, left in (("a", 0.33 * side), ("b", 0.52 * side))
    ]
    (root / "a0.geojson").write_text(json.dumps(drawn))
    pd.DataFrame({"path": ["a0.svs"], "mask": ["a0.geojson"]}).to_csv(
        root / "list.csv", index=False
    )


KINDS = [grey, colour, photographs, cells, nifti, dicom, slide]
