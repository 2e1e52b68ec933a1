"""entrotex beside its peers on real 100×100 crops, m=2, in one run."""

import contextlib
import io

import EntropyHub as hub
import numba
import numpy as np
import ordpy
from bench import PAPER_GRID, dithered, real_crops, run_parts, seconds
from scipy.special import ndtr

import entrotex as et


@numba.njit(parallel=True, fastmath=True)
def numba_fuzzy(image, m=2, r=0.2, n=2):
    """The double loop that one would write by hand."""
    scores = (image - image.mean()) / image.std()
    rows, columns = image.shape[0] - m, image.shape[1] - m
    count, small, large = rows * columns, 0.0, 0.0
    for turn in numba.prange(count):
        # Long and short rows of the triangle alternate, so that the threads get equal work.
        first = turn // 2 if turn % 2 == 0 else count - 1 - turn // 2
        i, j = first // columns, first % columns
        for second in range(first + 1, count):
            a, b = second // columns, second % columns
            inner = outer = 0.0
            for k in range(m + 1):
                for q in range(m + 1):
                    gap = abs(scores[i + k, j + q] - scores[a + k, b + q])
                    outer = max(outer, gap)
                    if k < m and q < m:
                        inner = max(inner, gap)
            small += np.exp(-(inner**n) / r)
            large += np.exp(-(outer**n) / r)
    return np.log(small / large)


def numpy_dispersion(image, m, c):
    classes = np.minimum((c * ndtr((image - image.mean()) / image.std())).astype(np.int64), c - 1)
    rows, columns = image.shape[0] - m + 1, image.shape[1] - m + 1
    codes = np.zeros((rows, columns), np.int64)
    for i, j in np.ndindex(m, m):
        codes = codes * c + classes[i : i + rows, j : j + columns]
    shares = np.unique(codes, return_counts=True)[1] / codes.size
    return -(shares * np.log(shares)).sum()


def mean_seconds(call, crops, **options):
    with contextlib.redirect_stdout(io.StringIO()):
        return np.mean([seconds(call, crop, **options) for crop in crops])


def show(what, ours, peer, theirs):
    print(
        f"{what:34} {ours * 1e3:8.3f} ms   {peer:12} {theirs * 1e3:9.2f} ms   {theirs / ours:7.1f}×"
    )


def fuzzy():
    crops = real_crops()
    floats = [dithered(crop) for crop in crops]
    theirs, ours = mean_seconds(hub.FuzzEn2D, floats, m=2), mean_seconds(et.fuzzy_entropy, crops)
    show("fuzzy, uint8", ours, "EntropyHub", theirs)
    show(
        "fuzzy, floats / 255",
        mean_seconds(et.fuzzy_entropy, [c / 255 for c in crops]),
        "EntropyHub",
        theirs,
    )
    show("fuzzy, continuous floats", mean_seconds(et.fuzzy_entropy, floats), "EntropyHub", theirs)
    show(
        "fuzzy, remove_mean",
        mean_seconds(et.fuzzy_entropy, crops, remove_mean=True),
        "EntropyHub",
        theirs,
    )
    preset = mean_seconds(et.make_feature("texture").transform, [[crop] for crop in crops])
    show("the texture preset", preset, "EntropyHub", theirs)
    np.testing.assert_allclose(numba_fuzzy(floats[0]), et.fuzzy_entropy(floats[0]), rtol=1e-5)
    show("fuzzy, uint8", ours, "Numba", mean_seconds(numba_fuzzy, floats))
    grid = et.make_feature("fuzzy_entropy", **PAPER_GRID)
    whole = mean_seconds(grid.transform, [[crop] for crop in crops])
    print(f"32 settings × 10 scales: {whole * 1e3:.1f} ms, {whole / ours:.2f}× one call")
    alone = mean_seconds(et.fuzzy_entropy, crops, n_threads=1)
    print(f"one thread: {alone / (98**2 * (98**2 - 1) / 2) * 1e9:.3f} ns a pair")


def pairwise():
    crops = real_crops()[:2]
    for ours, theirs in [
        (et.sample_entropy, hub.SampEn2D),
        (et.distribution_entropy, hub.DistEn2D),
        (et.espinosa_entropy, hub.EspEn2D),
    ]:
        peer = mean_seconds(theirs, [crop.astype(float) for crop in crops], m=2)
        show(ours.__name__, mean_seconds(ours, crops), "EntropyHub", peer)


def patterns():
    crops = real_crops()
    for m, c in [(2, 3), (3, 6)]:
        np.testing.assert_allclose(
            numpy_dispersion(crops[0], m, c), et.dispersion_entropy(crops[0], m=m, c=c)
        )
        ours, theirs = (
            mean_seconds(f, crops, m=m, c=c) for f in (et.dispersion_entropy, numpy_dispersion)
        )
        show(f"dispersion_entropy, m={m}, c={c}", ours, "NumPy", theirs)
    theirs = mean_seconds(ordpy.permutation_entropy, crops, dx=2, dy=2)
    show("permutation_entropy", mean_seconds(et.permutation_entropy, crops), "ordpy", theirs)


def main():
    run_parts(fuzzy, pairwise, patterns)
