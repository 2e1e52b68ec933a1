"""ENTROTEX_TRIALS sets how often each file is damaged; ``pytest -s`` shows the counts."""

import os
import shutil
import subprocess
import sys
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import tifffile
from pydicom import uid

from entrotex.errors import ImageError
from entrotex.io import open_image
from scan_files import itk, picture, rectangle, rtstruct, save, seg, series, voxels, write
from slide_files import annotate, annotation, ring, section, write_slide

TRIALS = int(os.environ.get("ENTROTEX_TRIALS", 12))


def check(trials, image, sources):
    program = Path(__file__).with_name("damage_trials.py")
    command = [sys.executable, program, str(trials), image, *sources]
    run = subprocess.run(command, capture_output=True, text=True)
    lines = [line.split(" ", 2) for line in run.stdout.splitlines()]
    assert [line for line in lines if line[2] not in ("opened", "refused")] == []
    assert (run.returncode, run.stderr, len(lines)) == (0, "", trials * len(sources))
    counts = Counter((name, outcome) for name, _, outcome in lines)
    for name in (source.name for source in sources):
        print(f"{name}: {counts[name, 'opened']} opened, {counts[name, 'refused']} refused")
    return Counter(outcome for *_, outcome in lines)


def test_made_scans(tmp_path):
    labels = (voxels() > 1000).astype(np.uint8)
    folder = series(tmp_path / "ct", labels)
    ends = ("nii", "nii.gz", "hdr", "nrrd", "nhdr", "mha", "mhd")
    paths = [folder, *(save(itk(labels), tmp_path / f"a.{end}") for end in ends)]
    paths += [save(itk(labels), tmp_path / f"b.{end}", True) for end in ("nrrd", "mha")]
    paths += [rtstruct(tmp_path / "rs", [("a", [rectangle(k, (1, 5), (2, 6)) for k in (1, 2)])])]
    paths += [seg(tmp_path / "seg", folder, labels, ["a"])]
    (packed := picture(labels)).compress(uid.RLELossless, encoding_plugin="pydicom")
    paths += [write(packed, tmp_path / "rle")]
    np.save(tmp_path / "a.npy", labels)
    paths += [tmp_path / "a.npy"]
    for kind in ("imagej", "ome", "bigtiff"):
        paths += [tmp_path / f"{kind}.tif"]
        tifffile.imwrite(paths[-1], labels, metadata={"axes": "ZYX"}, **{kind: True})
    assert min(check(TRIALS, folder, paths).values()) > TRIALS


def test_a_size_that_the_file_cannot_hold_is_refused_before_it_is_allocated(tmp_path):
    values = voxels((2, 100, 100))
    (frames := picture(values)).NumberOfFrames = 30000
    paths = [write(frames, tmp_path / "a.dcm"), tmp_path / "a.ome.tif"]
    tifffile.imwrite(paths[1], values, metadata={"axes": "ZYX"})
    text = tifffile.tiffcomment(paths[1])
    tifffile.tiffcomment(paths[1], text.replace('SizeZ="2"', 'SizeZ="30000"'))
    for name in ("a.mha", "packed.mha", "a.nrrd", "packed.nrrd"):
        paths.append(path := save(itk(values), tmp_path / name, "packed" in name))
        path.write_bytes(path.read_bytes().replace(b"100 100 2", b"100 100 30000"))
    tracemalloc.start()
    for path in paths:
        with pytest.raises(ImageError, match=f"{path.name}: .*(truncated|missing)"):
            open_image(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * 2**20  # of the 600 MB that each claims


def test_made_slides_and_annotations(tmp_path):
    pixels = section()[:130, :150]
    kinds = [("plain", "zlib"), ("ome", "jpeg"), ("svs", "jpeg"), ("svs", "jpeg2000")]
    paths = [write_slide(tmp_path / f"{k}-{c}.tif", pixels, k, compression=c) for k, c in kinds]
    drawn = [annotation("a", ring(10, 10, 90, 90), ring(20, 20, 30, 30))]
    paths += [annotate(tmp_path / "a.geojson", drawn)]
    assert min(check(TRIALS, paths[0], paths).values()) > TRIALS


@pytest.mark.parametrize(
    ("image", "patterns"),
    [
        ("dicom-seg/ct", ["dicom-seg/*", "dicom/*", "nifti/*.nii", "nifti/*/RAS*", "metaimage/*"]),
        ("nrrd/CTChest4.nrrd", ["nrrd/Seg*", "nrrd/breast*", "microscopy/*"]),
        ("lung-ct/image.nii.gz", ["lung-ct/rtstruct.dcm", "lung-ct/mask.nii.gz"]),
        ("slides/cmu-1-small-region.svs", ["slides/*", "../reported/*"]),
    ],
)
def test_public_files(tmp_path, data_dir, image, patterns):
    root = data_dir / "scans"
    paths = []
    for path in sorted(path for pattern in patterns for path in root.glob(pattern)):
        paths.append(tmp_path / path.name)
        if path.is_dir():
            shutil.copytree(path, paths[-1], copy_function=shutil.copyfile)
        else:
            shutil.copyfile(path, paths[-1])
    assert check(max(1, TRIALS // 6), root / image, paths)
