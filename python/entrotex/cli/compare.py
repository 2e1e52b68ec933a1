"""The ``compare`` command."""

from typing import Any

import entrotex as et
from entrotex.cli import options as shared
from entrotex.cli.commands import run
from entrotex.cli.console import say
from entrotex.cli.options import option, takes
from entrotex.cli.results import show_notes, show_table

_MOST_ROWS = 30


@takes(
    *(shared.DATASET, *shared.ROWS, *shared.FOLDER),
    shared.features(
        "A feature, such as 'sample_entropy(scales=5)'. Default: fuzzy and dispersion entropy, at "
        "as many scales as the samples can hold."
    ),
    option("--target COLUMN", str, "Test against the number in this column, not the classes."),
    option(
        "--adjust COLUMN",
        list[str],
        "Allow for this column, such as age or scanner. Repeat it for several.",
    ),
    option(
        "--adjust-size/--no-adjust-size",
        bool,
        "Allow for the samples' number of pixels. Default: on, if it varies.",
    ),
    *(shared.CROP, *shared.READING),
    *(each for each in shared.TILES if each.name != "context"),
    shared.SCHEDULER,
)
def compare(**options: Any) -> None:
    """Test whether the classes differ in texture, and at which scales.

    Writes tests.csv, pairs.csv, curves.csv, methods.md and report.html.
    """
    result = run(et.compare, options)
    findings, tests = result.findings, result.clearest(_MOST_ROWS)
    show_notes(result.data.notes, result.data.skipped)
    say(f"{findings.design()}\n{findings.effect()}\n")
    words = ["column", *["contrast"] * (len(result.data.classes) > 2)]
    numbers = ["effect", "low", "high", "p", "q", *["q_unadjusted"] * bool(findings.covariates)]
    cells = tests[words].join(tests[numbers].map(lambda x: f"{x:.3g}" if x == x else "-"))
    show_table([words + numbers, *cells.to_numpy().tolist()], names=len(words))
    if len(tests) < len(result.tests):
        say(f"These are the clearest {len(tests)} of {len(result.tests):,} columns.")
    say("\n".join(["", findings.verdict(), *findings.cautions()]))
    say(f"\nWrote {options['out'] / 'report.html'}, methods.md, tests.csv and two more tables.")
