"""Time and weigh the workflows against the kernels that they call.

Run as ``python tests/benchmarks/workflows.py [start] [extract] [map] [memory]``.
`extract` and `map` read ``$ENTROTEX_DATA``.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import entrotex as et

ENTROTEX = str(Path(sys.executable).with_name("entrotex"))
GRID = {"m": [1, 2], "r": [0.12, 0.24, 0.36, 0.48], "n": [2, 3, 4, 5], "scales": 10}


def seconds(call, repeats=1):
    def once():
        started = time.perf_counter()
        call()
        return time.perf_counter() - started

    return min(once() for _ in range(repeats))


def command(*arguments):
    return lambda: subprocess.run(arguments, check=True, capture_output=True)


def start():
    numpy = seconds(command(sys.executable, "-c", "import numpy"), 9)
    ours = seconds(command(ENTROTEX, "--help"), 9)
    print(f"entrotex --help: {ours:.3f} s, {ours / numpy:.2f}x importing NumPy ({numpy:.3f} s)")


def extract():
    folder = Path(os.environ["ENTROTEX_DATA"], "kth-tips")
    images = map(et.read_image, et.load_dataset(folder).paths)
    crops = np.array(
        [i[(len(i) - 100) // 2 :, (i.shape[1] - 100) // 2 :][:100, :100] for i in images]
    )
    feature = et.make_feature("fuzzy_entropy", **GRID)
    kernels = seconds(lambda: feature.transform(crops))
    spec = f"fuzzy_entropy({', '.join(f'{name}={value}' for name, value in GRID.items())})"
    with tempfile.TemporaryDirectory() as scratch:
        options = "--crop", "100", "--feature", spec, "--out", Path(scratch, "table.csv")
        ours = seconds(command(ENTROTEX, "extract", folder, *options))
    print(f"entrotex extract: {ours:.2f} s, {ours / kernels:.2f}x the kernels ({kernels:.2f} s)")


def sliding_map():
    image = et.read_image(Path(os.environ["ENTROTEX_DATA"], "large", "histology-1991.png"))
    starts = range(0, len(image) - 31, 8)
    results = []

    def single_calls():
        windows = (image[row : row + 32, col : col + 32] for row in starts for col in starts)
        results.append([et.dispersion_entropy(window) for window in windows])

    def one_map():
        results.append(et.entropy_map(image, "dispersion_entropy", window=32, step=8).ravel())

    loop, ours = seconds(single_calls), seconds(one_map, 3)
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
            spec = "dispersion_entropy(m=[2,3], c=[3,4,5,6], scales=5)"
            started = time.perf_counter()
            arguments = [ENTROTEX, "extract", scratch, "--feature", spec, "--out", out]
            with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
                peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
            print(
                f"extract of {count:,} images: peak {peak:.1f} MB, table "
                f"{count * 40 * 8 / 2**20:.1f} MB, {time.perf_counter() - started:.1f} s"
            )


def main():
    parts = {"start": start, "extract": extract, "map": sliding_map, "memory": memory}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
