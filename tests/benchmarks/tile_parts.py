"""Time the descriptor, the tile context and the fuzzy classifiers, each against its peer."""

import sys
from pathlib import Path

import numpy as np
from bench import run_parts, seconds
from skimage import data
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier

from entrotex.classifiers.fuzzy import FuzzyRules, Mamdani
from entrotex.features.context import add_context
from entrotex.features.descriptor import TileDescriptor
from entrotex.images.arrays import open_array

sys.path.insert(0, str(Path(__file__).parents[1]))
from descriptor_twin import twin_descriptor
from fuzzy_cases import blobs, simulate


def cut(shape, count):
    """Return pieces of a colour photograph, repeated by mirroring where it is too small."""
    image = np.pad(
        data.immunohistochemistry(), [*((0, side) for side in shape), (0, 0)], "symmetric"
    )
    corners = np.random.default_rng(0).integers(0, 512, (count, 2))
    return np.array([image[row : row + shape[0], col : col + shape[1]] for row, col in corners])


def descriptor():
    tiles = cut((50, 50), 2000)
    twin = seconds(lambda: [twin_descriptor(tile) for tile in tiles[:60]]) / 60
    print(f"twin: {twin * 1e6:.0f} µs a 50×50 HSV tile")
    for threads in (1, None):
        ours = seconds(TileDescriptor(n_threads=threads).transform, tiles) / len(tiles)
        print(f"tile_descriptor, n_threads={threads}: {ours * 1e6:.0f} µs, {twin / ours:.0f}×")


def inputs():
    tiles, rng = cut((50, 50), 400), np.random.default_rng(0)
    disc = np.hypot(*np.indices((50, 50)) - 25) > 24
    cases = {
        **{
            f"uint8 {side}×{side}": cut((side, side), 2**20 // side**2)
            for side in (16, 50, 256, 1024)
        },
        "uint8 8×4096": cut((8, 4096), 32),
        "uint8 4096×8": cut((4096, 8), 32),
        "uint16": (tiles * 250.0 + rng.integers(0, 250, tiles.shape)).astype(np.uint16),
        "float32, 8-bit": tiles.astype(np.float32) / 255,
        "float64, noise": rng.random(tiles.shape),
        "masked": np.ma.array(tiles, mask=np.broadcast_to(disc[..., None], tiles.shape)),
    }
    for name, stack in cases.items():
        each = seconds(TileDescriptor().transform, stack) / stack[..., 0].size
        print(f"tile_descriptor, {name}: {each * 1e9:.0f} ns a pixel")
    for shape, tile, step in [
        ((288, 384), 50, 50),
        ((288, 384), 50, 10),
        ((1080, 1920), 200, 200),
        ((1080, 1920), 50, 50),
        ((512, 512), 16, 16),
    ]:
        origins = (
            np.mgrid[: shape[0] - tile + 1 : step, : shape[1] - tile + 1 : step].reshape(2, -1).T
        )
        values = rng.random((len(origins), 99))
        frame = open_array(cut(shape, 1)[0])
        each = seconds(add_context, values, range(99), frame, origins, tile, step)
        print(f"context, {shape}, tile {tile}, step {step}: {each * 1e3:.0f} ms a frame")


def mamdani():
    X, y = blobs(2, 99, size=5000, spread=8)
    for support, conjunction in [("triangle", "min"), ("wide", "min"), ("gaussian", "product")]:
        model = Mamdani(support=support, conjunction=conjunction).fit(X, y)
        firing = X[~model.falls_back(X)]
        system = model.to_control_system()
        peer = seconds(simulate, system, model, firing, repeats=1) / len(firing)
        ours = seconds(model.outputs, firing) / len(firing)
        print(
            f"mamdani, {support}, {conjunction}: {ours * 1e6:.2f} µs a sample; "
            f"skfuzzy.control's array mode {peer * 1e6:.0f} µs, {peer / ours:.0f}×"
        )


def rules():
    X, y = make_classification(20_000, 300, n_informative=30, n_redundant=100, random_state=0)
    peer = seconds(HistGradientBoostingClassifier(early_stopping=False).fit, X, y, repeats=1)
    ours = seconds(FuzzyRules().fit, X, y, repeats=1)
    print(f"20,000 × 300: fuzzy_rules fits in {ours:.1f} s, gradient boosting in {peer:.1f} s")


def main():
    run_parts(descriptor, inputs, mamdani, rules)
