"""Class maps: accuracy on a mosaic of KTH-TIPS, and the time and memory that a large slide takes.

python -m benchmarks.maps mosaic DATA OUT
python -m benchmarks.maps make DATA OUT, and then: floor DATA OUT, and: slide DATA OUT
"""

import resource
import sys
import time
from pathlib import Path

import imagecodecs
import numpy as np
import pandas as pd
import tifffile

import entrotex as et
from entrotex.images import Batch

SIDE, TILE = 32768, 256


def mosaic(data: Path, out: Path) -> None:
    """Hold out 81 images of 200x200, and lay them out at random."""
    listed = et.load_dataset(data / "kth-tips")
    images = [et.read_image(path) for path in listed.images]
    rng = np.random.default_rng(0)
    held = rng.permutation([i for i, each in enumerate(images) if each.shape == (200, 200)])[:81]
    model = et.train(listed.take(np.setdiff1d(range(len(listed)), held)))
    grid = held.reshape(9, 9)
    picture = np.block([[images[index] for index in row] for row in grid])
    truth = np.array(listed.labels)[grid]
    for step in (None, 50):
        table = pd.read_csv(et.predict(model, [picture], map=True, step=step, out=out).path)
        rows, cols = table["row"].to_numpy(), table["col"].to_numpy()
        corners = np.array(
            [
                truth[(rows + down) // 200, (cols + on) // 200]
                for down in (0, 199)
                for on in (0, 199)
            ]
        )
        within = (corners == corners[0]).all(axis=0)
        right = (table["label"] == corners[0])[within]
        print(f"step {step}: {right.sum()} of {len(right)} windows in one material are right")


def make(data: Path, out: Path) -> None:
    """Write an SVS pyramid with a disc of the Aperio sample's tissue, and a model of its tiles."""
    pixels = np.asarray(et.open_image(data / "scans" / "slides" / "cmu-1-small-region.svs"))
    cut = [
        pixels[r : r + TILE, c : c + TILE] for r in range(0, 2700, 128) for c in range(0, 1950, 128)
    ]
    tissue = [tile for tile in cut if (tile.min(axis=2) < 200).mean() > 0.8]
    darkness = np.array([tile.mean() for tile in tissue])
    et.train(
        (tissue, np.where(darkness < np.median(darkness), "dense", "loose")), out=out / "model"
    )
    tiles, count = [np.full_like(tissue[0], 243), *tissue], SIDE // TILE
    inside = np.hypot(*np.indices((count, count)) - count / 2) < count * 0.28
    choice = np.random.default_rng(0).integers(1, len(tiles), inside.shape) * inside
    packed = [bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(t), level=80)) for t in tiles]
    small = np.array([t.reshape(16, 16, 16, 16, 3).mean(axis=(1, 3)) for t in tiles], np.uint8)
    options = {"tile": (TILE, TILE), "compression": "jpeg", "metadata": None}
    options["description"] = "Aperio Image Library v1\n|MPP = 0.5"
    with tifffile.TiffWriter(out / "slide.svs") as tiff:
        full = (packed[index] for index in choice.ravel())
        tiff.write(full, shape=(SIDE, SIDE, 3), dtype="u1", **options)
        level = small[choice].swapaxes(1, 2).reshape(2048, 2048, 3)
        tiff.write(level[::4, ::4], **options | {"tile": None})
        tiff.write(level, **options)
    np.save(out / "tissue.npy", inside)


def floor(data: Path, out: Path) -> None:
    """Only decode the tiles of tissue, on every core, and measure them."""
    from concurrent.futures import ThreadPoolExecutor

    [feature] = et.load_model(out / "model").features
    wanted = np.flatnonzero(np.load(out / "tissue.npy"))
    with tifffile.TiffFile(out / "slide.svs") as tiff, ThreadPoolExecutor() as pool:
        page = tiff.pages.first
        for some in np.array_split(wanted, len(wanted) // 64):
            places = [page.dataoffsets[i] for i in some], [page.databytecounts[i] for i in some]
            stored = tiff.filehandle.read_segments(*places, indices=some.tolist())
            tiles = np.concatenate(list(pool.map(lambda each: page.decode(*each)[0], stored)))
            feature.measure([Batch(tiles, -1, 255.0)])
    print(f"{len(wanted):,} tiles")


def slide(data: Path, out: Path) -> None:
    """Map the slide, with every output."""
    print(et.predict(out / "model", out / "slide.svs", map=True, out=out / "map").counts)


if __name__ == "__main__":
    (folder := Path(sys.argv[3])).mkdir(exist_ok=True)
    start = time.perf_counter()
    globals()[sys.argv[1]](Path(sys.argv[2]), folder)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{time.perf_counter() - start:.1f} s, {peak:.0f} MB")
