"""Two to six entries side by side."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, zip_longest
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import asdict, replace

from leaderboard.analysis.board_reader import BoardReader, NoEntry, find_entry
from leaderboard.analysis.report import Document, EntrySummary, uploaded_entries
from leaderboard.analysis.standings import Standings
from leaderboard.analysis.table_average import as_in_table
from leaderboard.errors import LeaderboardError
from leaderboard.model import Model
from leaderboard.readers import Batch
from leaderboard.records import Answers, Attempt, Run, Scale, Task
from leaderboard.scoring.answers import answered
from leaderboard.scoring.difference import LETTERS, Difference, difference
from leaderboard.scoring.entries import Entry, local_entries
from leaderboard.scoring.gap import Gap
from leaderboard.scoring.normalize import Average, average
from leaderboard.scoring.published import ROUNDING
from leaderboard.scoring.repeats import Repeats, repeats
from leaderboard.scoring.rescale import from_chance
from leaderboard.suites import Suite, Suites
from leaderboard.text import clean

if TYPE_CHECKING:
    import pandas as pd

MAX_COMPARED = len(LETTERS)
UPLOADED = "upload:"

Contender = tuple[Entry, list[Answers]]
"""An entry, and the answer sets in which to look for its per-question results."""


class Choices(NamedTuple):
    """What a user can choose about a comparison."""

    raw: bool = False
    labels: Sequence[str] = ()
    """The rows' names, in order. A row without one keeps its model's name."""
    within: float | None = None
    """The margin of an equivalence test, in points."""
    weights: Mapping[str, float] | None = None
    """The user's own weights, if they differ from the suite's."""


DEFAULT_CHOICES = Choices()


class Compared(Document, frozen=True, kw_only=True):
    """What both kinds of comparison say about their figures."""

    scale: Scale = "normalized"
    """What the differences and averages are in. Each entry's `benchmarks` have both kinds of score."""
    weights: dict[str, float] = {}
    has_own_weights: bool = False
    within: float | None = None
    notes: list[str] = []

    if TYPE_CHECKING:  # `Board.compare` adds these, since this layer must not import the screens

        def to_frame(self) -> pd.DataFrame: ...

        def to_latex(self) -> str: ...


class Pair(Difference, frozen=True, kw_only=True):
    a: int
    b: int
    """`a` and `b` are indexes into `Comparison.entries`."""


class Comparison(Compared, frozen=True):
    suite: str | None
    """None if the entries are compared on their own tasks."""
    entries: list[EntrySummary]
    benchmarks: dict[str, Gap]
    """`benchmarks`, `average` and `summary` describe the first entry minus the second."""
    average: Gap | None
    summary: str
    pairs: list[Pair]
    sets: list[Repeats | None]
    """Each entry's results under other seeds and formats."""


def compare(
    suite: Suite,
    contenders: list[Contender],
    standings: Standings,
    notes: Iterable[str] = (),
    choices: Choices = DEFAULT_CHOICES,
) -> Comparison:
    """Compare every pair of contenders on a suite. That may be the board's with other weights, or their own."""
    if not 2 <= len(contenders) <= MAX_COMPARED:
        raise LeaderboardError(f"A comparison takes 2 to {MAX_COMPARED} entries, not {len(contenders)}.")
    entries = [entry for entry, _ in contenders]
    answers = [answered(suite, entry, answer_sets) for entry, answer_sets in contenders]
    pairs = []
    for a, b in combinations(range(len(contenders)), 2):
        letters = LETTERS[a] + LETTERS[b]
        gaps = difference(suite, entries[a], entries[b], answers[a], answers[b], letters, within=choices.within)
        pairs.append(Pair(**asdict(gaps), a=a, b=b))
    compared = []
    sets = []
    for entry, label in zip(entries, row_labels(entries, choices.labels), strict=True):
        summary = summary_of(suite, entry, label)
        repeated = repeats(suite, entry) if entry.extras else None
        if not suite.is_drafted and suite.is_raw == standings.suite.is_raw:
            weights = {key: suite.weights[key] for key in standings.suite.benchmarks}
            mean, estimates = as_in_table(standings, entry._replace(average=summary.mean), weights)
            summary = replace(summary, average=mean.value, stderr=mean.stderr, low=mean.low, high=mean.high)
            summary = replace(summary, estimates=estimates)
            repeated = with_ranks(standings, entry, repeated)
        compared.append(summary)
        sets.append(repeated)
    first = pairs[0]
    about = asdict(described(suite, choices, notes))
    return Comparison(suite.key or None, compared, first.benchmarks, first.average, first.summary, pairs, sets, **about)


def described(suite: Suite, choices: Choices, notes: Iterable[str]) -> Compared:
    notes = list(notes)
    in_own_unit = [key for key, benchmark in suite.benchmarks.items() if benchmark.unbounded and not benchmark.arena]
    if choices.within is not None and in_own_unit:
        notes.append(f"The margin is in points, so it gives no verdict on {suite.labels(in_own_unit)}.")
    return Compared(
        scale=scale_of(suite),
        weights=dict(suite.weights),
        has_own_weights=bool(choices.weights),
        within=choices.within,
        notes=notes,
    )


def row_labels(entries: list[Entry], chosen: Sequence[str]) -> list[str]:
    if len(chosen) > len(entries):
        raise LeaderboardError(
            f"There are {len(chosen)} labels for {len(entries)} rows. Give one for each row, the baseline's first."
        )
    return [clean(label, 100) or usual for usual, label in zip_longest(distinct_labels(entries), chosen, fillvalue="")]


def summary_of(suite: Suite, entry: Entry, label: str) -> EntrySummary:
    """Return an entry with its average under the suite's weights and scale, and its scores normalized from chance."""
    mean = average(entry.scores, suite.weights)
    is_published_mean = mean.value is not None and abs(mean.value - (entry.average.value or math.inf)) < ROUNDING
    entry = entry if is_published_mean and entry.source == "published" else entry._replace(average=mean)
    return EntrySummary.from_entry(entry, model=label, benchmarks=from_chance(suite, entry.scores))


def scale_of(suite: Suite) -> Scale:
    return "raw" if suite.is_raw else "normalized"


def with_ranks(standings: Standings, entry: Entry, repeated: Repeats | None) -> Repeats | None:
    """Return `repeated` with the ranks that its highest and lowest averages would have on the board."""
    if not (repeated and (spread := repeated.spread.get("average"))) or repeated.is_sample:
        return repeated
    ranking = standings.rankings.official.within(standings.columns["id"] != entry.id)
    if not ranking.of:
        return repeated
    return replace(repeated, ranks=(ranking.place(spread.max), ranking.place(spread.min)))


def named_contender(source: BoardReader, suite_key: str, name: str) -> Contender:
    """Return the contender with this name: a board entry, or a model that has only answers.

    The name is never read as a path, so it is safe to pass a visitor's input.
    """
    suite = source.suites[suite_key]
    try:
        entry = find_entry(source, suite_key, name)
    except NoEntry:
        unscored = Entry("", "published", Model(name), {}, Average())
        if not (answer_sets := source.answer_sets(unscored)):
            raise
        return _from_answers(suite, unscored, answer_sets), answer_sets
    return entry, source.answer_sets(entry)


def every_contender(batch: Batch, suites: Suites, suite: Suite) -> list[Contender]:
    batch.require_whole()
    return [(entry, batch.answer_sets) for entry in uploaded_entries(batch, suites, suite)]


def distinct_labels(entries: list[Entry]) -> list[str]:
    """Return a label for each entry, adding details such as step or precision where two would be the same."""
    labels = [entry.label for entry in entries]
    for details in zip(*map(_distinguishing_details, entries), strict=True):
        details_by_label = defaultdict(set)
        for label, detail in zip(labels, details, strict=True):
            details_by_label[label].add(detail)
        for row, detail in enumerate(details):
            if detail and len(details_by_label[labels[row]]) > 1:
                labels[row] += f" · {detail}"
    return labels


def _distinguishing_details(entry: Entry) -> list[str | None]:
    """Return what can tell an entry from its namesakes, the most telling first."""
    model = entry.model
    file = PurePosixPath(entry.runs[-1].file if entry.runs else "")
    return [
        None if model.step is None else f"step {model.step:,}",
        entry.source,
        model.precision,
        model.quantization,
        "chat template" if model.chat_template else None,
        file.name,
        file.parent.name,
        entry.id,
    ]


def _from_answers(suite: Suite, unscored: Entry, answer_sets: list[Answers]) -> Entry:
    """Build an entry from a model's latest answers, for a model that has no row on the board."""
    tasks = []
    for key, parts in answered(suite, unscored, answer_sets).items():
        benchmark = suite.benchmarks[key]
        if len(benchmark.metric_keys) != 1:
            continue
        for answer_set in parts.values():
            metrics = {benchmark.metric_keys[0][0]: _share_right(answer_set.attempts[0])}
            tasks.append(Task(answer_set.questions.task, metrics, benchmark.shots))
    return local_entries(suite, [Run(unscored.model, tuple(tasks))])[0]


def _share_right(attempt: Attempt) -> float | None:
    known = len(attempt.marks) - attempt.marks.count(".")
    return attempt.marks.count("1") / known if known else None
