"""How often compare finds a difference that is not there, and how long it takes."""

import sys
import tempfile
import warnings
from pathlib import Path

from bench import ENTROTEX, data, run, run_parts, seconds

import entrotex as et

sys.path.append(str(Path(__file__).parents[1]))
from null_studies import IMAGES, TABLES, false_findings


def _show(names, count):
    warnings.simplefilter("ignore", et.EntrotexWarning)
    for name in names:
        adjusted, plain = false_findings(name, count)
        print(f"{name}: {adjusted:.1%} of {count} studies, unadjusted {plain:.1%}", flush=True)


def images():
    _show(IMAGES, 200)


def tables():
    _show(TABLES, 500)


def speed():
    folder = data("busi")
    with tempfile.TemporaryDirectory() as scratch:
        features = [f"--feature={each}" for each in et.compare(folder).run.settings["feature"]]
        table = Path(scratch, "table.csv")
        ours = seconds(run, *ENTROTEX, "compare", folder, "--out", scratch, repeats=2)
        base = seconds(run, *ENTROTEX, "extract", folder, *features, "--out", table, repeats=2)
    print(f"entrotex compare: {ours:.2f} s, {ours / base:.2f}× extract ({base:.2f} s)")


def main():
    run_parts(images, tables, speed)
