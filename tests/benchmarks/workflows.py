"""Time and weigh the workflows against the kernels that they call."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from bench import ENTROTEX, PAPER_GRID, centre, data, peak_megabytes, run, run_parts, seconds, spec
from PIL import Image

import entrotex as et


def start():
    numpy = seconds(run, sys.executable, "-c", "import numpy", repeats=15)
    call = "import entrotex as et; et.fuzzy_entropy([range(9), range(1, 19, 2)] * 4)"
    for name, command in [
        ("--help", [*ENTROTEX, "--help"]),
        ("import and a call", [sys.executable, "-c", call]),
    ]:
        ours = seconds(run, *command, repeats=15)
        print(f"{name}: {ours:.3f} s, {ours / numpy:.2f}× importing NumPy ({numpy:.3f} s)")


def extract():
    folder = data("kth-tips")
    crops = np.array([centre(et.read_image(path), 100) for path in et.load_dataset(folder).paths])
    kernels = seconds(et.make_feature("fuzzy_entropy", **PAPER_GRID).transform, crops)
    with tempfile.TemporaryDirectory() as scratch:
        options = (
            "--feature",
            spec("fuzzy_entropy", PAPER_GRID),
            "--out",
            Path(scratch, "table.csv"),
        )
        ours = seconds(run, *ENTROTEX, "extract", folder, "--crop", "100", *options)
    print(f"entrotex extract: {ours:.2f} s, {ours / kernels:.2f}× the kernels ({kernels:.2f} s)")


def sliding_map():
    image = et.read_image(data("large", "histology-1991.png"))
    starts = range(0, len(image) - 31, 8)
    results = []

    def single_calls():
        windows = (image[row : row + 32, col : col + 32] for row in starts for col in starts)
        results.append([et.dispersion_entropy(window) for window in windows])

    def one_map():
        results.append(et.entropy_map(image, "dispersion_entropy", window=32, step=8).ravel())

    loop, ours = seconds(single_calls), seconds(one_map, repeats=3)
    np.testing.assert_array_equal(results[-1], results[0])
    print(f"entropy_map: {ours:.2f} s, {loop / ours:.1f}x faster than a loop ({loop:.2f} s), equal")


def memory():
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        for first, count in ((0, 2_000), (2_000, 20_000)):
            for index in range(first, count):
                pixels = rng.integers(0, 256, (32, 32), dtype=np.uint8)
                Image.fromarray(pixels).save(Path(scratch, f"{index}.png"), compress_level=0)
            out = Path(scratch, "table.csv")
            feature = "dispersion_entropy(m=[2,3], c=[3,4,5,6], scales=5)"
            peak = peak_megabytes(*ENTROTEX, "extract", scratch, "--feature", feature, "--out", out)
            print(
                f"extract of {count:,}: peak {peak:.1f} MB, table {count * 40 * 8 / 2**20:.1f} MB"
            )


def main():
    run_parts(start, extract, sliding_map, memory)
