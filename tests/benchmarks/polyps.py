"""``python tests/benchmarks/polyps.py [CLASSIFIER]``: how masks carry to other endoscopes.

It learns from every third frame of two thirds of CVC-ClinicDB's sequences, and tests on the other
sequences, as they are and as another endoscope might show them.
"""

import io
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFilter

import entrotex as et
from entrotex.evaluation.overlap import agreement


def other_optics(frame, mask, rng):
    """Change the zoom, colour, gamma, sharpness, noise and compression."""
    height, width = mask.shape
    zoom = rng.uniform(1.0, 1.6)
    middle = np.argwhere(mask).mean(axis=0) + rng.normal(0, 20, 2)
    size = np.array([height, min(width, height * rng.uniform(1.1, 1.33))]) / zoom
    top, left = np.clip(middle - size / 2, 0, mask.shape - size)
    box, shape = (left, top, left + size[1], top + size[0]), (int(size[1] * zoom), height)
    picture = Image.fromarray(frame).resize(shape, Image.Resampling.BICUBIC, box)
    mask = np.asarray(Image.fromarray(mask).resize(shape, Image.Resampling.NEAREST, box))
    picture = picture.filter(ImageFilter.UnsharpMask(2, int(rng.uniform(0, 200)), 0))
    values = np.asarray(picture, np.float32) / 255
    grey = values.mean(axis=2, keepdims=True)
    values = (grey + (values - grey) * rng.uniform(0.6, 1.2)) * np.exp(rng.normal(0.1, 0.13, 3))
    values = values.clip(0, 1) ** rng.uniform(0.7, 1.3)
    values += rng.normal(0, rng.uniform(0, 0.015), grey.shape)
    file = io.BytesIO()
    picture = Image.fromarray((255 * values.clip(0, 1)).astype(np.uint8))
    picture.save(file, "JPEG", quality=int(rng.uniform(60, 95)))
    return np.asarray(Image.open(file)), mask


def clutter(frame, mask, rng):
    """Add glare, a side panel, burnt-in text and an inset picture."""
    height, width = mask.shape
    rows, columns = np.indices(mask.shape)
    values = frame.astype(np.float32)
    for _ in range(rng.integers(4)):
        row, column, (tall, wide) = (
            rng.uniform(0, height),
            rng.uniform(0, width),
            rng.uniform(4, 18, 2),
        )
        glare = 2 * np.exp(-(((rows - row) / tall) ** 2) - ((columns - column) / wide) ** 2)
        values += (255 - values) * glare.clip(0, 1)[..., None]
    panel = int(rng.choice([0, 20, 70]))
    picture = Image.fromarray(np.pad(values.astype(np.uint8), ((0, 0), (panel, 0), (0, 0))))
    truth = Image.fromarray(np.pad(mask, ((0, 0), (panel, 0))))
    pen = ImageDraw.Draw(picture)
    for line in rng.choice(12, rng.integers(2, 7), replace=False):
        text = "".join(rng.choice(list("0123456789/:ABCDEHMS"), rng.integers(5, 13)))
        pen.text((4, 6 + 14 * line), text, "white", font_size=11, stroke_width=0.3)
    if rng.random() < 0.5:
        box = (0, height - int(rng.uniform(60, 95)), int(rng.uniform(70, 110)), height)
        pen.rectangle(box, tuple(rng.integers(0, 190, 3).tolist()) if rng.random() < 0.7 else 0)
        pen.arc((15, box[1] + 10, box[2] - 15, height - 10), 0, rng.uniform(90, 300), "silver", 4)
        ImageDraw.Draw(truth).rectangle(box, 0)
    return np.asarray(picture), np.asarray(truth)


def main(classifier=None):
    folder = Path(os.environ["ENTROTEX_DATA"], "cvc-clinicdb")
    rows = pd.read_csv(folder / "frames.csv")[::3]
    frames = np.array([et.read_image(folder / path) for path in rows["path"]])
    masks = np.array([Image.open(folder / path).convert("L") for path in rows["mask"]]) > 127
    held = rows["group"].to_numpy() % 3 == 0
    detector = et.TileDetector(32, resize=288, classifier=classifier)
    detector.fit(list(frames[~held]), list(masks[~held]), rows["group"][~held].tolist())
    scenes, rng = list(zip(frames[held], masks[held], strict=True)), np.random.default_rng(0)
    changes = {
        "as they are": lambda *given: given[:2],
        "other optics": other_optics,
        "and clutter": clutter,
    }
    for name, change in changes.items():
        scenes = [change(*scene, rng) for scene in scenes]
        dice = [agreement(mask, detector.model_.mask(frame)).dice for frame, mask in scenes]
        print(f"{name}: mean Dice {np.nanmean(dice):.3f} on {len(dice)} frames")


if __name__ == "__main__":
    main(*sys.argv[1:])
