"""What ``precision=1e-3`` costs, and whether its standard errors hold."""

import sys

import numpy as np
from bench import centre, data, peak_megabytes, real_crops, run_parts, seconds
from skimage import data as bundled

import entrotex as et


def cost():
    path = data("large", "histology-1991.png")
    image, exact = (
        et.read_image(path),
        np.mean([seconds(et.fuzzy_entropy, c) for c in real_crops()]),
    )
    ours = seconds(et.fuzzy_entropy, image, scales=10, precision=1e-3, repeats=3)
    call = f"et.fuzzy_entropy(et.read_image({str(path)!r}), scales=10, precision=1e-3)"
    peak = peak_megabytes(sys.executable, "-c", f"import entrotex as et; {call}")
    print(f"ten scales: {ours:.2f} s, {ours / exact:.0f} exact 100×100 calls, {peak:.0f} MB")
    for measure in (et.sample_entropy, et.espinosa_entropy, et.distribution_entropy):
        print(f"{measure.__name__}: {seconds(measure, image, scales=10, precision=1e-3):.2f} s")


def coverage():
    pictures = {name: getattr(bundled, name)() for name in ("brick", "grass", "gravel")}
    pictures["histology"] = et.read_image(data("large", "histology-1991.png"))
    for name, picture in pictures.items():
        crop = centre(picture, 256)
        runs = [
            et.fuzzy_entropy(crop, precision=1e-3, seed=s, return_error=True) for s in range(100)
        ]
        values, errors = np.transpose(runs)
        within = np.abs(values - et.fuzzy_entropy(crop)) <= 2 * errors
        print(f"{name}: {within.sum()}% within two errors; {(errors == 0).sum()}% were exact")


def main():
    run_parts(cost, coverage)
