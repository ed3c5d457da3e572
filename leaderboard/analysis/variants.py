"""Comparing any number of variants with one baseline."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from msgspec.structs import asdict

from leaderboard.analysis.comparison import Contender, distinct_labels, scale_of, summary_of
from leaderboard.analysis.report import Document, EntrySummary
from leaderboard.errors import LeaderboardError
from leaderboard.records import Scale
from leaderboard.scoring.answers import answered
from leaderboard.scoring.difference import Difference, difference
from leaderboard.scoring.entries import Entry
from leaderboard.suites import Suite


class Variant(Difference, frozen=True, kw_only=True):
    """The variant minus the baseline. Its intervals and verdicts allow for the number of comparisons."""

    entry: EntrySummary
    kept: float | None
    """The variant's average as a fraction of the baseline's."""
    flipped: int | None
    paired_questions: int | None
    """The number of questions that both answered. `flipped` counts those that only one of them got right."""


class Variants(Document, frozen=True):
    suite: str | None
    """None if they are compared on their own tasks."""
    baseline: EntrySummary
    variants: list[Variant]
    scale: Scale = "normalized"
    """What the differences and averages are in. Each entry's `benchmarks` have both kinds of score."""
    notes: list[str] = []


def against(suite: Suite, baseline: Contender, contenders: list[Contender], notes: Iterable[str] = ()) -> Variants:
    """Compare each contender with the baseline, which is skipped if it is among the contenders too."""
    base = baseline[0]
    others = [(entry, answers) for entry, answers in contenders if not is_same_results(entry, base)]
    if not others:
        raise LeaderboardError("There is nothing but the baseline to compare. Give at least one other entry or run.")
    base_label, *labels = distinct_labels([base, *(entry for entry, _ in others)])
    base_answers, variants = answered(suite, *baseline), []
    for (entry, answer_sets), label in zip(others, labels, strict=True):
        gaps = difference(suite, entry, base, answered(suite, entry, answer_sets), base_answers, rivals=len(others))
        pairs = [gap.paired for gap in gaps.benchmarks.values() if gap.paired]
        flipped = sum(pair.only_a + pair.only_b for pair in pairs)
        variants.append(
            Variant(
                **asdict(gaps),
                entry=summary_of(suite, entry, label),
                kept=gaps.average.a / gaps.average.b if gaps.average and gaps.average.b >= 1 else None,
                flipped=flipped if pairs else None,
                paired_questions=flipped + sum(pair.both + pair.neither for pair in pairs) if pairs else None,
            )
        )
    return Variants(suite.key or None, summary_of(suite, base, base_label), variants, scale_of(suite), list(notes))


def is_same_results(a: Entry, b: Entry) -> bool:
    """Return whether two entries are one row, or were read from the same files. A lossless variant is neither."""
    if a.scores != b.scores or a.model.name != b.model.name or len(a.runs) != len(b.runs):
        return False
    for ours, theirs in zip(a.runs, b.runs, strict=True):
        paths = [[part for part in PurePosixPath(run.file).parts if part != ".."] for run in (ours, theirs)]
        shorter = min(map(len, paths))
        if paths[0][-shorter:] != paths[1][-shorter:] or (ours.date and theirs.date and ours.date != theirs.date):
            return False
    return a.model.labelled("").id == b.model.labelled("").id if a.runs and a.runs[0].tasks else a.id == b.id
