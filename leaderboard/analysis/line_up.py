"""Finding the suite on which some results and entries can be compared, and scoring each of them on it."""

import math
from collections.abc import Sequence
from dataclasses import replace as with_fields
from typing import NamedTuple

from msgspec.structs import replace

from leaderboard.analysis import comparison, variants
from leaderboard.analysis.benchmark_places import is_same_task
from leaderboard.analysis.board_reader import BoardReader, NoEntry, find_entry
from leaderboard.analysis.comparison import (
    DEFAULT_CHOICES,
    UPLOADED,
    Choices,
    Comparison,
    Contender,
    distinct_labels,
    every_contender,
    named_contender,
)
from leaderboard.analysis.own_tasks import draft_of, in_order_of_files
from leaderboard.analysis.standings import Standings
from leaderboard.analysis.variants import Variants
from leaderboard.errors import LeaderboardError
from leaderboard.readers import Batch
from leaderboard.scoring.entries import Entry, fitting_entries, runs_by_entry
from leaderboard.scoring.matching import Contents
from leaderboard.scoring.normalize import Average, average
from leaderboard.scoring.rescale import rescaled, rescaled_entry
from leaderboard.suites import Suite, Suites
from leaderboard.text import listing

Given = Batch | str
"""Results that were read, or the name of an entry on a board. A name is never read as a path."""


class LineUp(NamedTuple):
    suite: Suite
    sides: list[list[Contender]]
    """The contenders in each of the things given."""
    notes: list[str]
    choices: Choices = DEFAULT_CHOICES

    def one_each(self) -> list[Contender]:
        return [only(side) for side in self.sides]

    def side_by_side(self, standings: Standings) -> Comparison:
        return comparison.compare(self.suite, self.one_each(), standings, self.notes, self.choices)

    def against_the_first(self) -> Variants:
        """Compare all others with the first. A side may hold several variants, but a baseline's only one model."""
        first, *others = [contender for side in self.sides for contender in side]
        if len(self.sides) > 1:
            first = only(self.sides[0])
        return variants.against(self.suite, first, others, self.notes, self.choices)

    def with_choices(self, choices: Choices = DEFAULT_CHOICES) -> "LineUp":
        """Return the line-up under the chosen weights and on the chosen scale."""
        if choices.within is not None and not 0 < choices.within < math.inf:
            raise LeaderboardError(f"The margin for --within is a number of points above 0, not {choices.within:g}.")
        if self.suite.is_drafted:  # the weights are for the board's benchmarks
            choices = choices._replace(weights=None)
        weights = _chosen_weights(self.suite, choices)
        if choices.raw:
            return self._on_raw_scale(weights, choices)
        if weights == self.suite.weights:
            return self._replace(choices=choices)
        return LineUp(self.suite.reweighted(weights), self.sides, list(self.notes), choices)

    def _on_raw_scale(self, weights: dict[str, float], choices: Choices) -> "LineUp":
        raw_suite = self.suite.as_raw().reweighted(weights)
        sides = []
        notes = list(self.notes)
        for side in self.sides:
            sides.append([(rescaled_entry(entry, self.suite, raw_suite), answers) for entry, answers in side])
            for entry, _ in side:
                lacking = [key for key, score in entry.scores.items() if score.raw is None]
                if lacking:
                    notes.append(f"{entry.label} has no raw score on {self.suite.labels(lacking)}.")
        return LineUp(raw_suite, sides, notes, choices)


def _chosen_weights(suite: Suite, choices: Choices) -> dict[str, float]:
    weights = {**suite.weights, **(choices.weights or {})}
    if choices.raw or suite.is_drafted:
        for key in weights:
            if not suite.benchmarks[key].is_percentage:  # an error rate or a grade cannot go into a mean of percentages
                weights[key] = 0
    return weights


def line_up(
    source: BoardReader, board: Suite, given: Sequence[Given], *, only_board: bool, only_own: bool = False
) -> LineUp:
    """Score each of `given` on one suite.

    That is the board, if all have some of its benchmarks, and their other tasks are then added without weight.
    Otherwise it is a suite of their own tasks, with raw scores. `only_board` and `only_own` force the choice.
    """
    batches = [side for side in given if isinstance(side, Batch)]
    for batch in batches:
        batch.require_whole()
    notes = [note for batch in batches for note in batch.notes]
    suite = board
    if not only_board:
        common, draft_notes = common_suite(source.suites, None if only_own else board, batches)
        suite = common or board
        notes += draft_notes
    sides = [contenders_in(source, board, suite, side) for side in given]
    unshared = _own_tasks_of_only_one(suite, board, sides)
    if unshared:
        notes.append(f"Not compared, since only one of them has it: {listing(map(suite.label, unshared), 40)}.")
    return LineUp(suite, sides, list(dict.fromkeys(notes)))


def _own_tasks_of_only_one(suite: Suite, board: Suite, sides: list[list[Contender]]) -> list[str]:
    """Return the benchmarks that are not the board's, and that just one of several entries has."""
    entries = [entry for side in sides for entry, _ in side]
    if len(entries) < 2:
        return []
    keys = []
    for key in suite.benchmarks:
        is_own_task = suite.is_drafted or key not in board.benchmarks
        if is_own_task and sum(key in entry.scores for entry in entries) == 1:
            keys.append(key)
    return keys


def common_suite(suites: Suites, board: Suite | None, batches: Sequence[Batch]) -> tuple[Suite | None, list[str]]:
    """Return the suite for these results, and notes on how it was drafted. None if the board alone will do."""
    if board and not all(any(Contents(run).fits(board) for run in batch.runs) for batch in batches):
        board = None
    drafted = draft_of(batches, suites, board, for_a_board=False)
    if not drafted:
        return None, []
    own = drafted.suite()
    return (_beside(board, own) if board else own.as_raw()), list(drafted.notes)


def only(side: list[Contender]) -> Contender:
    """Return a side's only model. Raise if it holds several."""
    if len(side) > 1:
        entries = [entry for entry, _ in side]
        raise LeaderboardError(
            f"{entries[0].runs[0].file}: there are several models here ({listing(distinct_labels(entries))}). "
            "Give one model's results."
        )
    return side[0]


def as_given(name: str, upload: Batch | None) -> Given:
    """Return the results that `upload:ID` names in a visitor's upload. Any other name is a board's entry."""
    if not name.startswith(UPLOADED):
        return name
    if upload:
        for model, runs in runs_by_entry(upload.runs):
            if UPLOADED + model.id == name:
                return with_fields(upload, runs=runs, notes=[], problems=[])
    raise LeaderboardError("That upload is no longer here. Upload it again under Rank my model.")


def uploaded_models(upload: Batch | None) -> list[Entry]:
    """Return an upload's entries without scores, which is enough to name them."""
    groups = runs_by_entry(upload.runs) if upload else []
    return [Entry(model.id, "local", model, {}, Average(), runs=tuple(runs)) for model, runs in groups]


def _beside(board: Suite, own: Suite) -> Suite:
    """Return the board with the benchmarks of `own` added, without weight."""
    benchmarks = dict(board.benchmarks)
    for key, benchmark in own.as_raw(board.is_raw).benchmarks.items():
        while key in benchmarks:
            key += "_own"
        label = f"{benchmark.label} (raw)" if benchmark.chance_unknown and not board.is_raw else benchmark.label
        benchmarks[key] = replace(benchmark, key=key, label=label, weight=0, topic="")
    return replace(board, benchmarks=benchmarks)


def contenders_in(source: BoardReader, board: Suite, suite: Suite, given: Given) -> list[Contender]:
    """Score results, or an entry of a board, on the suite that `common_suite` chose."""
    if isinstance(given, Batch):
        entries = [entry for entry, _ in every_contender(given, source.suites, suite)]
        return [(entry, given.answer_sets) for entry in in_order_of_files(entries, given)]
    if suite.is_drafted:
        return [on_own_tasks(source, suite, given)]
    entry, answer_sets = named_contender(source, board.key, given)
    if suite is board:
        return [(entry, answer_sets)]
    for other in fitting_entries(suite, entry.runs):
        entry = entry._replace(scores=other.scores | entry.scores, definitions=other.definitions | entry.definitions)
    return [(entry, answer_sets)]


def on_own_tasks(source: BoardReader, own: Suite, name: str) -> Contender:
    """Return a board's entry on a drafted suite, from the board that has most of that suite's benchmarks for it."""
    found, missing = [], None
    for suite in source.suites.values():
        try:
            found.append(_translated(find_entry(source, suite.key, name), suite, own))
        except NoEntry as error:
            missing = missing or error
    if not found:
        raise missing or NoEntry(name)
    entry = max(found, key=lambda entry: len(entry.scores))
    if not entry.scores:
        raise LeaderboardError(
            f"No board has {entry.label} on {own.labels(list(own.benchmarks))} with the same shots. "
            "Run it on those tasks, and give its results."
        )
    return entry, source.answer_sets(entry)


def _translated(entry: Entry, suite: Suite, own: Suite) -> Entry:
    for scored in fitting_entries(own, entry.runs):
        return scored._replace(id=entry.id, model=entry.model)
    scores = {}
    for ours in own.benchmarks.values():
        for theirs in (suite.benchmarks[key] for key in entry.scores):
            is_same_rule = set(ours.metric_keys[0]) & set(theirs.metric_keys[0]) and ours.pool == theirs.pool
            if is_same_task(ours, theirs) and ours.shots == theirs.shots and is_same_rule:
                scores[ours.key] = rescaled(entry.scores[theirs.key], theirs, ours)
    return Entry(entry.id, entry.source, entry.model, scores, average(scores, own.weights))
