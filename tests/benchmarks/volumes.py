"""Volumes: the exact value beside a Numba loop, a tumour's estimates, and a whole scan's memory."""

import sys

import numba
import numpy as np
from bench import lung, peak_megabytes, run_parts, seconds, tumour_cube

import entrotex as et


@numba.njit(parallel=True, fastmath=True)
def numba_fuzzy(volume, m=2, r=0.2, n=2):
    """The double loop that one would write by hand."""
    scores = (volume - volume.mean()) / volume.std()
    slices, rows, columns = volume.shape[0] - m, volume.shape[1] - m, volume.shape[2] - m
    count, small, large = slices * rows * columns, 0.0, 0.0
    for turn in numba.prange(count):
        # Long and short rows of the triangle alternate, so that the threads get equal work.
        first = turn // 2 if turn % 2 == 0 else count - 1 - turn // 2
        h, i, j = first // (rows * columns), first // columns % rows, first % columns
        for second in range(first + 1, count):
            a, b, c = second // (rows * columns), second // columns % rows, second % columns
            inner = outer = 0.0
            for k in range(m + 1):
                for p in range(m + 1):
                    for q in range(m + 1):
                        gap = abs(scores[h + k, i + p, j + q] - scores[a + k, b + p, c + q])
                        outer = max(outer, gap)
                        if k < m and p < m and q < m:
                            inner = max(inner, gap)
            small += np.exp(-(inner**n) / r)
            large += np.exp(-(outer**n) / r)
    return np.log(small / large)


def exact():
    noise = np.random.default_rng(0).integers(0, 4096, (24, 24, 24), np.uint16)
    for name, cube in [("CT", tumour_cube()), ("12-bit noise", noise)]:
        floats = cube.astype(float)
        np.testing.assert_allclose(et.fuzzy_entropy(cube), numba_fuzzy(floats), rtol=1e-9)
        ours = seconds(et.fuzzy_entropy, cube, repeats=9)
        ratio = seconds(numba_fuzzy, floats, repeats=2) / ours
        print(f"24×24×24 {name}, {np.ptp(cube)} levels: {ours * 1e3:.1f} ms, {ratio:.0f}× Numba")


def tumour():
    scan, mask = lung()
    for planar in (False, True):
        options = {"mask": mask, "scales": 5, "precision": 1e-3, "planar": planar}
        time = seconds(et.fuzzy_entropy, scan, **options, repeats=2)
        print(f"{mask.sum():,} voxels, five scales, {planar=}: {time:.3f} s")


def memory():
    setup = (
        "import numpy as np, entrotex as et;"
        "scan = np.random.default_rng(0).integers(-1024, 3072, (600, 512, 512), np.int16);"
        "mask = np.full(scan.shape, False)"
    )
    before = peak_megabytes(sys.executable, "-c", setup)
    for name, box in [
        ("a tumour", "300:350, 200:250, 200:250"),
        ("both lungs", "150:450, 130:380, 80:430"),
    ]:
        call = "et.fuzzy_entropy(scan, m=1, r=1, mask=mask, scales=5, precision=1e-2)"
        after = peak_megabytes(sys.executable, "-c", f"{setup}; mask[{box}] = True; {call}")
        print(f"a box the size of {name} in a 300 MB scan adds {after - before:.0f} MB")


def main():
    run_parts(exact, tumour, memory)
