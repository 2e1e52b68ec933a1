"""This build beside an earlier one, timed in turns.

``ENTROTEX_PREVIOUS`` is the Python of an environment that has the earlier one installed.
"""

import os
import pickle
import subprocess
import sys

import numpy as np
from bench import PAIRWISE, PAPER_GRID, centre, data, dithered, real_crops, run_parts
from inputs import photograph, variants
from skimage import data as bundled

import entrotex as et

# Uses the public names alone, so that it runs under any version.
WORKER = """
import pickle, sys, time, warnings, entrotex as et
warnings.simplefilter("ignore")
while sys.stdin.buffer.peek():
    name, images, options = pickle.load(sys.stdin.buffer)
    batch = isinstance(images, list)
    call = et.make_feature(name, **options).transform if batch else getattr(et, name)
    times = []
    while sum(times) < 0.01:
        started = time.perf_counter()
        call(images, **{} if batch else options)
        times.append(time.perf_counter() - started)
    print(min(times), flush=True)
"""


class Rivals:
    """A process for each build."""

    def __init__(self):
        if "ENTROTEX_PREVIOUS" not in os.environ:
            sys.exit("Set ENTROTEX_PREVIOUS to the Python that has the earlier entrotex.")
        apart = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        self.workers = [
            subprocess.Popen([python, "-c", WORKER], stdin=-1, stdout=-1, env=environment)
            for python, environment in [(sys.executable, None), (apart["ENTROTEX_PREVIOUS"], apart)]
        ]

    def seconds(self, name, images, **options):
        """The best times of this build and the earlier. A list goes through the transformer."""
        rounds = []
        while not rounds or (len(rounds) < 3 and np.sum(rounds) < 0.4):
            rounds.append([_ask(worker, (name, images, options)) for worker in self.workers])
        return np.min(rounds, axis=0)

    def show(self, what, name, inputs, **options):
        new, old = np.transpose([self.seconds(name, each, **options) for each in inputs])
        gains = old / new
        print(
            f"{what:44}{new.mean() * 1e3:9.2f} ms, was {old.mean() * 1e3:8.2f}: "
            f"{old.sum() / new.sum():5.1f}× ({gains.min():.1f}× to {gains.max():.1f}×)",
            flush=True,
        )


def _ask(worker, job):
    pickle.dump(job, worker.stdin)
    worker.stdin.flush()
    return float(worker.stdout.readline())


def pictures(side):
    """Centre crops of photographs, textures, a tissue and a retina, of any contrast."""
    names = ("brick", "grass", "gravel", "camera", "moon", "cell")
    whole = [getattr(bundled, name)() for name in names]
    whole += [bundled.retina()[..., 1], et.read_image(data("large", "histology-1991.png"))]
    return [centre(each, side).copy() for each in whole] + (real_crops(side) if side < 128 else [])


def fuzzy():
    rivals, crops = Rivals(), pictures(100)
    rivals.show("fuzzy, 100×100", "fuzzy_entropy", crops)
    rivals.show("fuzzy, 256×256", "fuzzy_entropy", pictures(256))
    rivals.show("32 settings × 10 scales", "fuzzy_entropy", [[c] for c in crops], **PAPER_GRID)
    deep = [(dithered(crop) * 4096).astype(np.uint16) for crop in crops]
    rivals.show("fuzzy, 12 bits", "fuzzy_entropy", deep)
    rivals.show("fuzzy, remove_mean", "fuzzy_entropy", crops, remove_mean=True)
    rivals.show("fuzzy, ten scales", "fuzzy_entropy", crops, scales=10)
    rivals.show("fuzzy, continuous floats", "fuzzy_entropy", list(map(dithered, crops)))


def matches():
    rivals, crops = Rivals(), pictures(100)
    rivals.show("sample, 100×100", "sample_entropy", crops)
    rivals.show("sample, 512×512", "sample_entropy", pictures(512))
    rivals.show("sample, continuous floats", "sample_entropy", list(map(dithered, crops)))
    rivals.show("Espinosa, 100×100", "espinosa_entropy", crops)


def estimates():
    rivals, image = Rivals(), et.read_image(data("large", "histology-1991.png"))
    for name in (measure.__name__ for measure in PAIRWISE):
        for scales in (1, 10):
            what = f"{name}, 4 megapixels, {scales=}"
            rivals.show(what, name, [image], precision=1e-3, scales=scales)


def kinds():
    """Every input of `inputs`, of the measures named on the command line or of all."""
    rivals = Rivals()
    for measure in [each for each in PAIRWISE if each.__name__ in sys.argv] or PAIRWISE:
        takes = {"mask", *et.make_feature(measure.__name__).get_params()}
        sizes = [(32, 2), (50, 2), (100, 1), (100, 2), (100, 3), (100, 5), (256, 2)]
        for side, m in [size for size in sizes if str(size[0]) in sys.argv] or sizes:
            cases = [("photograph", photograph(side, side), {}), *variants(side)]
            if measure is et.fuzzy_entropy:
                for name, image, _ in cases[:3] if (side, m) == (100, 2) else []:
                    cases.append((f"{name} remove_mean", image, {"remove_mean": True}))
                    cases.append((f"{name} bell", image, {"membership": "bell"}))
            gains = {
                name: np.divide(*rivals.seconds(measure.__name__, image, m=m, **options)[::-1])
                for name, image, options in cases
                if options.keys() <= takes
            }
            _show_least(f"{measure.__name__} {side} px m={m}", gains)


def others():
    """The measures that compare no pairs, and batches of small images."""
    rivals = Rivals()
    for name in ("dispersion_entropy", "permutation_entropy", "structural_entropy"):
        gains = {}
        for side in (32, 100, 1024):
            image = photograph(side, side)
            for kind, each in [("uint8", image), ("/255", image / 255), ("float", dithered(image))]:
                gains[f"{kind} {side} px"] = np.divide(*rivals.seconds(name, each)[::-1])
        gains["five scales"] = np.divide(
            *rivals.seconds(name, photograph(100, 100), scales=5)[::-1]
        )
        _show_least(name, gains)
    batch = list(photograph(32, 32 * 300).reshape(32, 300, 32).swapaxes(0, 1).copy())
    names = [measure.__name__ for measure in PAIRWISE] + ["permutation_entropy"]
    _show_least("batches", {name: np.divide(*rivals.seconds(name, batch)[::-1]) for name in names})


def _show_least(what, gains):
    least = ", ".join(f"{name} {gains[name]:.2f}×" for name in sorted(gains, key=gains.get)[:4])
    print(f"{what:32} median {np.median(list(gains.values())):5.2f}×; least: {least}", flush=True)


def main():
    run_parts(fuzzy, matches, estimates, kinds, others)
