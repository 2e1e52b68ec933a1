"""Small trained models, and ways to alter their files."""

import io
import json
import zipfile
from functools import cache

import numpy as np

import entrotex as et
from pictures import labelled

FEATURE = "dispersion_entropy(c=[3, 5], scales=2)"
TRAINING = labelled(8)
NEW = labelled(2, seed=1)[0]
SMALL = {"random_forest": "(n_estimators=3)", "gradient_boosting": "(max_iter=3)"}


@cache
def trained(name):
    return et.train(TRAINING, FEATURE, name + SMALL.get(name, ""))


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(parts, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def rewrite(path, parts=(), **settings):
    old = members(path)
    manifest = json.dumps(json.loads(old["model.json"]) | settings)
    path.write_bytes(zipped(old | dict(parts) | {"model.json": manifest}))


def assert_same(loaded, model, images=NEW):
    np.testing.assert_array_equal(loaded.predict_proba(images), model.predict_proba(images))
    np.testing.assert_array_equal(loaded.predict(images), model.predict(images), strict=True)
