"""A comparison in words: for the terminal, the report and the methods of a paper."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from entrotex.evaluation.contrast import CONFOUNDED, CONSTANT, NO_SCATTER, TOO_FEW
from entrotex.evaluation.covariates import Covariate, size_covariate
from entrotex.evaluation.group_tests import ALPHA
from entrotex.evaluation.provenance import DataSummary, Run
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.table import SampleTable
from entrotex.reports.methods import describe_measurement, document, listed, literal

_FEW_GROUPS = 6
_REFERENCES = {
    "cr2": "Bell RM, McCaffrey DF. Bias reduction in standard errors for linear regression with "
    "multi-stage samples. Survey Methodology 28(2):169-181, 2002.",
    "fdr": "Benjamini Y, Hochberg Y. Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. Journal of the Royal Statistical Society B "
    "57(1):289-300, 1995.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """The tests of a comparison, and what they were made from."""

    tests: pd.DataFrame
    pairs: pd.DataFrame
    table: SampleTable
    named_by: pd.DataFrame
    covariates: list[Covariate]
    extractor: Extractor
    data: DataSummary
    run: Run

    @property
    def target(self) -> str | None:
        """The name of the number that was tested against; None if classes were compared."""
        return None if self.data.classes else str(self.run.settings.get("target", "target"))


class Findings:
    """Sentences about an `Outcome`."""

    def __init__(self, result: Outcome) -> None:
        self._result, self._tests, self._unit = result, result.tests, result.data.unit
        table = result.table
        cells = pd.DataFrame({"unit": table.unit, "x": table.target}).drop_duplicates()
        #: The number of groups in each class, and of those that lie in more than one.
        self.groups = {} if result.target else cells["x"].value_counts().sort_index().to_dict()
        self.paired = int((cells["unit"].value_counts() > 1).sum())
        #: What was adjusted for, in prose.
        self.covariates = listed([each.name for each in result.covariates] or [""])

    def design(self) -> str:
        """Say what was compared, and what the tests take to be independent."""
        data, unit, target = self._result.data, self._unit, self._result.target
        counts = listed(
            [f"{count:,} of class {label}" for label, count in self.groups.items()] or [""]
        )
        samples = f"{data.samples:,} samples from " * (data.samples > data.units)
        text = f"The data were {samples}{data.units:,} {unit}s"
        text += f", each sample with its {target}." if target else f" ({counts})."
        text += f" The {unit} was the unit of analysis"
        text += f", and {data.copies:,} identical image(s) added none." if data.copies else "."
        if self.paired and target:
            return f"{text} In {self.paired:,} {unit}s, {target} had more than one value."
        if self.paired:
            kind = "paired" if self.paired == data.units else "partly paired"
            text += f" The tests were {kind}, as {self.paired:,} {unit}s lay in several classes."
        return text

    def verdict(self) -> str:
        """Say how many columns differ, with the covariates and without."""
        verb = "change with " + name if (name := self._result.target) else "differ between classes"

        def count(q: pd.Series) -> str:
            return f"{(q < ALPHA).sum():,} of {q.count():,} tested columns"

        adjusted, plain = self._tests["q"], self._tests["q_unadjusted"]
        if not plain.count() and not adjusted.count():
            return "No column could be tested."
        if not self.covariates:
            return f"{count(plain)} {verb} (q < {ALPHA})."
        if not adjusted.count():
            return (
                f"No column could be tested allowing for {self.covariates}. Without that, "
                f"{count(plain)} {verb} (q < {ALPHA}); this may reflect {self.covariates} alone."
            )
        return (
            f"Allowing for {self.covariates}, {count(adjusted)} {verb} (q < {ALPHA}). "
            f"Without that, {(plain < ALPHA).sum():,} of {plain.count():,} do."
        )

    def cautions(self) -> list[str]:
        """Say what could not be tested, and what limits the tests."""
        result, unit, said = self._result, self._unit, []
        table, pairs, subject = result.table, result.pairs, result.target or "class"
        sized = bool(size_covariate(table.samples["pixels"]))
        remedy = " Whole images can be given one size with --crop." * (
            sized and not result.data.regions
        )
        reasons = {
            CONFOUNDED: f"{subject} cannot be told apart from {self.covariates}: too few {unit}s "
            f"are alike in the one and differ in the other.{remedy}",
            TOO_FEW: f"too few {unit}s have a value, or a single one would decide the result.",
            CONSTANT: "all samples have the same value.",
            NO_SCATTER: f"the {unit}s do not scatter about the model at all.",
        }
        tests = "tests of pairs of classes" if len(self.groups) > 2 else "tests"
        for note, reason in reasons.items():
            if count := (pairs["note"] == note).sum():
                said.append(f"{count:,} of {len(pairs):,} {tests} are missing, because {reason}")
        used = (pairs["samples"] / pairs["samples_unadjusted"])[pairs["p"].notna()]
        if used.min() < 2 / 3:
            said.append(
                f"The classes overlap little in {self.covariates}. Adjusted tests use only the "
                f"samples where they do, as few as {used.min():.0%}, and so can miss much."
            )
        if sized and result.run.settings.get("adjust_size") is False:
            said.append("The samples differ in size, which alone changes most entropies.")
        if (undefined := ~np.isfinite(table.values)).any():
            said.append(
                f"{undefined.sum():,} value(s) in {undefined.any(axis=0).sum():,} column(s) are "
                "undefined, as in small regions at coarse scales. Each column's test and means "
                "leave out those samples."
            )
        if (fewest := min(self.groups.values(), default=result.data.units)) < _FEW_GROUPS:
            said.append(
                f"With only {fewest} {unit}s{' in a class' * bool(self.groups)}, only large "
                f"effects can show, and p relies on the {unit}s' means being about normal."
            )
        return said

    def effect(self) -> str:
        """Say what ``effect`` is."""
        if target := self._result.target:
            return f"The effect is the change in a feature for each unit of {target}."
        if len(self.groups) == 2:
            contrast = self._tests["contrast"][0]
            return f"The effect is the difference of the means, {contrast}, in a feature's units."
        return (
            "The effect is the difference of the means of the two classes that differ most "
            "clearly, in a feature's units."
        )

    def methods(self) -> str:
        """Give ``methods.md``: a paragraph for a paper, with its references."""
        result, unit = self._result, self._unit
        data, extractor, several = result.data, result.extractor, len(self.groups) > 2
        subject = literal(result.target or "class")
        sentences = [
            literal(self.design()),
            f"{len(data.skipped):,} unusable images were left out." * bool(data.skipped),
            describe_measurement(
                extractor.features, extractor.sampling, result.run.versions, regions=data.regions
            ),
            "Features that learn were fitted on all samples, with the labels shuffled."
            * extractor.must_learn,
            f"Each of the {len(self._tests):,} feature(s) was regressed on {subject}"
            f"{', for each pair of classes' * several}, without samples where it was undefined.",
            f"The samples of one {unit} and {subject} shared a weight of one."
            * (data.samples > data.units),
            self._pairing(),
            *self._adjustment(),
            f"Two-sided t tests and 95% intervals used bias-reduced (CR2) standard errors, "
            f"clustered by {unit} [@cr2], and Satterthwaite's degrees of freedom, both corrected "
            f"conservatively for a variance that is log-linear in {subject} and any numeric "
            "covariates.",
            "A feature's p value and interval were those of its clearest pair, with Šidák's "
            "correction for the number of pairs." * several,
            f"The false discovery rate over the {self._tests['p'].count():,} features that could "
            f"be tested was held at {ALPHA:.0%} [@fdr].",
        ]
        return document(" ".join(filter(None, sentences)), _REFERENCES)

    def _pairing(self) -> str:
        weighed = (
            f"differences within and between {self._unit}s were weighed by generalised least "
            "squares, with an exchangeable working correlation."
        )
        if not self.paired or self._result.target:
            return weighed.capitalize() * bool(self.paired)
        return (
            f"Where every {self._unit} of a test lay in both classes, each had its own intercept; "
            f"where only some did, {weighed}"
        )

    def _adjustment(self) -> list[str]:
        if not (covariates := self._result.covariates):
            return []
        sized = len(covariates) > len(self._result.run.settings.get("adjust", ()))
        names = [literal(each.name) for each in covariates]
        names[:sized] = ["the logarithm of the number of pixels"] * sized
        terms = [
            f"{name} (as a {'natural cubic spline' if each.is_numeric else 'factor'})"
            for name, each in zip(names, covariates, strict=True)
        ]
        return [
            f"Tests were made with and without adjustment for {listed(terms)}.",
            "A spline had 2 to 12 knots at quantiles, their number growing with the cube root of "
            "the sample size." * any(each.is_numeric for each in covariates),
            "Adjusted tests used only samples within the other class's range of each covariate, "
            "widened by the mean gap between its samples." * (not self._result.target),
        ]
