"""How the measures' time depends on the image's type, content, shape and size, and on the cores."""

import sys
import warnings

import numpy as np
from bench import PAIRWISE, dithered, peak_megabytes, run_parts, seconds
from scipy.ndimage import gaussian_filter
from skimage import data

import entrotex as et
from entrotex import _kernels

RANDOM = np.random.default_rng(0)


def photograph(height, width):
    return np.pad(data.grass(), [(0, height), (0, width)], "symmetric")[:height, :width].copy()


def variants(side):
    """Images of side² pixels, each with its options."""
    image, noise = photograph(side, side), RANDOM.random((side, side))
    smooth = gaussian_filter(noise, side / 8)
    smooth = (smooth - smooth.min()) / np.ptp(smooth)
    floats = dithered(image)
    yield "uint16", (floats * 65535).astype(np.uint16), {}
    yield "float32", floats.astype(np.float32), {}
    yield "float64", floats, {}
    yield "smooth", (smooth * 255).astype(np.uint8), {}
    yield "smooth float", smooth, {}
    yield "noise", (noise * 256).astype(np.uint8), {}
    yield "noise uint16", (noise * 65536).astype(np.uint16), {}
    yield "noise float", noise, {}
    yield "constant", np.full_like(image, 9), {}
    yield "two levels", image > 128, {}
    yield "mostly black", image * (noise < 0.02), {}
    yield "masked", image, {"mask": np.hypot(*np.indices(image.shape) - side / 2) < side * 0.6}
    yield "wide", photograph(16, side * side // 16), {}
    yield "tall", photograph(side * side // 16, 16), {}
    for name, each in [("uint8", image), ("float", floats)]:
        for option in ({"r": 0.01}, {"r": 5}, {"n": 5}, {"n": 2.5}):
            yield f"{name} " + " ".join(f"{k}={v}" for k, v in option.items()), each, option


def kinds():
    """The slowest inputs of each pairwise measure, against a uint8 photograph."""
    warnings.simplefilter("ignore", et.EntrotexWarning)
    for measure in PAIRWISE:
        takes = {"mask", *et.make_feature(measure.__name__).get_params()}
        for side, m in [(32, 2), (50, 2), (100, 1), (100, 2), (100, 3), (100, 5), (256, 2)]:
            base = seconds(measure, photograph(side, side), m=m, repeats=3 if side > 100 else 15)
            ratios = {
                name: seconds(measure, image, m=m, **options) / base
                for name, image, options in variants(side)
                if options.keys() <= takes
            }
            worst = sorted(ratios, key=ratios.get, reverse=True)[:4]
            slowest = ", ".join(f"{name} {ratios[name]:.1f}×" for name in worst)
            print(
                f"{measure.__name__:21}{side:4} px m={m} {base * 1e3:8.2f} ms; slowest: {slowest}"
            )


def options():
    """Fuzzy entropy with other options and instruction sets."""
    image = photograph(100, 100)
    stored = {
        "uint8": image,
        "uint16": (dithered(image) * 65535).astype(np.uint16),
        "float": dithered(image),
    }
    for instructions, option in [
        ("avx2", {}),
        ("portable", {}),
        ("best", {}),
        ("best", {"remove_mean": True}),
        ("best", {"membership": "bell"}),
    ]:
        _kernels.set_instruction_set(instructions)
        times = {name: seconds(et.fuzzy_entropy, each, **option) for name, each in stored.items()}
        print(
            instructions, option, *(f"{name} {time * 1e3:.1f} ms" for name, time in times.items())
        )


def cores():
    """Two threads against one."""
    warnings.simplefilter("ignore", et.EntrotexWarning)
    large, small = (
        photograph(256, 256),
        photograph(50, 50 * 300).reshape(50, 300, 50).swapaxes(0, 1),
    )
    for measure in PAIRWISE:
        one, two = (seconds(measure, large, n_threads=n, repeats=7) for n in (1, 2))
        batches = (et.make_feature(measure.__name__, n_threads=n).transform for n in (1, 2))
        serial, parallel = (seconds(transform, small, repeats=7) for transform in batches)
        print(f"{measure.__name__:21} 256×256: {one / two:.2f}×, batch: {serial / parallel:.2f}×")


def growth():
    """Ten times the input."""
    for name, params in [
        ("dispersion_entropy", {}),
        ("dispersion_entropy", {"m": 3, "c": 6}),
        ("dispersion_entropy", {"m": 5, "c": 9}),
        ("permutation_entropy", {"m": 3}),
        ("structural_entropy", {}),
        ("texture", {}),
    ]:
        transform = et.make_feature(name, **params).transform
        images = [
            (dithered(photograph(side, side)) * 255).astype(np.uint8)
            for side in (1024, 3238, 10240)
        ]
        a, b, c = (seconds(transform, [image], repeats=2) for image in images)
        print(f"{name} {params}: {a * 1e3:.1f} ms at 1024×1024, then {b / a:.1f}×, {c / b:.1f}×")
    few, many = (seconds(et.fuzzy_entropy, photograph(side, side)) for side in (144, 254))
    print(f"fuzzy_entropy: ×10 pairs: {many / few:.1f}×")
    transform = et.make_feature("fuzzy_entropy").transform
    few, many = (
        seconds(transform, [photograph(32, 32)] * count, repeats=3) for count in (500, 5000)
    )
    print(f"fuzzy_entropy: ×10 images: {many / few:.1f}×")
    print(f"fuzzy_entropy, exact, 1024×1024: {seconds(_largest):.0f} s")


def _largest():
    with warnings.catch_warnings(action="ignore"):
        et.fuzzy_entropy(photograph(1024, 1024))


def memory():
    setup = (
        "import numpy as np, entrotex as et; image = np.random.default_rng(0).random((512, 512))"
    )
    before = peak_megabytes(sys.executable, "-c", setup)
    for name, image in [("uint8", "(image * 256).astype(np.uint8)"), ("float", "image")]:
        after = peak_megabytes(sys.executable, "-c", f"{setup}; et.fuzzy_entropy({image})")
        print(f"fuzzy_entropy of 512×512 {name} adds {after - before:.1f} MB")


def main():
    run_parts(kinds, options, cores, growth, memory)
