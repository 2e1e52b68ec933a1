"""Small slides and annotations, written as scanners and QuPath write them."""

import json

import numpy as np
import tifffile

from pictures import texture

GLASS = 243
#: Where each kind of tissue lies, as (top, left, bottom, right).
BOXES = {"brick": (64, 64, 320, 320), "gravel": (64, 320, 320, 576)}


def stained(grey):
    return (grey[..., None] * [0.9, 0.5, 0.8]).astype(np.uint8)


def section(shift=0):
    pixels = np.random.default_rng(shift).integers(GLASS - 1, GLASS + 2, (512, 768, 3), np.uint8)
    for name, (top, left, bottom, right) in BOXES.items():
        pixels[top:bottom, left:right] = stained(texture(name)[shift:, shift:][:256, :256])
    return pixels


def write_slide(path, pixels, kind="plain", microns=0.5, compression="zlib"):
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"tile": (64, 64), "compression": compression}
    height, width = pixels.shape[:2]
    blocks = pixels[: height // 4 * 4, : width // 4 * 4].reshape(height // 4, 4, width // 4, 4, -1)
    small = blocks.mean(axis=(1, 3)).round().astype(pixels.dtype).squeeze()
    with tifffile.TiffWriter(path, ome=kind == "ome") as tiff:
        if kind == "plain":
            tiff.write(pixels, metadata=None, **options)
        elif kind == "ome":
            sizes = {"PhysicalSizeX": microns, "PhysicalSizeY": microns}
            tiff.write(pixels, subifds=1, metadata=sizes, **options)
            tiff.write(small, subfiletype=1, **options)
        else:
            text = {"description": f"Aperio Image Library v1\n|MPP = {microns}", "metadata": None}
            tiff.write(pixels, **text, **options)
            tiff.write(small[::2, ::2], **text)
            tiff.write(small, **text, **options)
    return path


def damage(path, tile):
    with tifffile.TiffFile(path) as tiff:
        start, length = tiff.pages[0].dataoffsets[tile], tiff.pages[0].databytecounts[tile]
    with path.open("r+b") as file:
        file.seek(start + length // 2)
        file.write(bytes(length - length // 2))


def ring(top, left, bottom, right):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def annotation(name, /, *rings, **properties):
    named = {"classification": {"name": name}} if name else {}
    return {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": rings},
        "properties": {"objectType": "annotation", **named, **properties},
    }


def annotate(path, features=None):
    features = features or [annotation(name, ring(*box)) for name, box in BOXES.items()]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path
