"""What the benchmarks share: a clock, a memory gauge and real pictures."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import entrotex as et
from entrotex.plugins.spec import Spec

ENTROTEX = [sys.executable, "-m", "entrotex"]
PAPER_GRID = {"m": [1, 2], "r": [0.12, 0.24, 0.36, 0.48], "n": [2, 3, 4, 5], "scales": 10}
PAIRWISE = [et.fuzzy_entropy, et.sample_entropy, et.espinosa_entropy, et.distribution_entropy]


def seconds(call, *arguments, repeats=None, **options):
    """The best time of `repeats` calls; by default, of as many as fit in a tenth of a second."""
    times = []
    while len(times) < (repeats or 1) or (repeats is None and sum(times) < 0.1):
        started = time.perf_counter()
        call(*arguments, **options)
        times.append(time.perf_counter() - started)
    return min(times)


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def seconds_and_megabytes(*command):
    """The time that a command takes, and its peak resident memory."""
    # A forked child would start from this process's own peak, so a small one launches it.
    launch = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
    return tuple(map(float, run(sys.executable, "-c", launch, *command).split()[-2:]))


def peak_megabytes(*command):
    return seconds_and_megabytes(*command)[1]


def data(*parts):
    if "ENTROTEX_DATA" not in os.environ:
        sys.exit("This benchmark needs real data; set ENTROTEX_DATA.")
    return Path(os.environ["ENTROTEX_DATA"], *parts)


def spec(name, params):
    return str(Spec(name, params))


def centre(image, side):
    top, left = ((length - side) // 2 for length in image.shape[:2])
    return image[top : top + side, left : left + side]


def real_crops(side=100):
    """Centre crops of three materials and a tissue."""
    folders = ["kth-tips/cotton", "kth-tips/cracker", "kth-tips/styrofoam", "epistroma/epithelium"]
    return [centre(et.read_image(sorted(data(name).iterdir())[40]), side) for name in folders]


def lung():
    """A CT of the chest in Hounsfield units, and the mask of its tumour."""
    import nibabel

    files = sorted(data("scans", "lung-ct").rglob("*.nii*"), key=lambda path: "mask" in path.name)
    scan, mask = (np.asarray(nibabel.load(path).dataobj).T for path in files)
    return np.ascontiguousarray(scan, np.int16), mask > 0


def tumour_cube(side=24):
    """A cube of that CT across the tumour's edge."""
    scan, mask = lung()
    starts = np.argwhere(mask).mean(axis=0).astype(int) - [side // 2, 0, -side // 2]
    return scan[tuple(map(slice, starts, starts + side))].copy()


def dithered(image, seed=0):
    """The picture in floats that lie on no lattice."""
    return (image + np.random.default_rng(seed).random(image.shape)) / 256


def run_parts(*parts):
    """Run the functions that the command line names, or all."""
    by_name = {part.__name__: part for part in parts}
    for name in [word for word in sys.argv[1:] if word in by_name] or by_name:
        by_name[name]()
