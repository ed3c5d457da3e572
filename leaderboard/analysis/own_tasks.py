"""Scoring the tasks that a board lacks, on a suite that is drafted from the runs themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace as with_fields
from typing import TYPE_CHECKING

from msgspec.structs import replace

from leaderboard.analysis.report import (
    Placement,
    Report,
    RunReport,
    better_suite,
    not_runs,
    report,
    require_few,
    run_report,
    uploaded_entries,
)
from leaderboard.readers import Batch
from leaderboard.readers.draft import Draft, NothingToDraft, draft
from leaderboard.records import Run
from leaderboard.scoring import audit
from leaderboard.scoring.entries import Entry, fitting_entries
from leaderboard.scoring.matching import Contents
from leaderboard.scoring.rescale import from_chance
from leaderboard.scoring.uncertainty import TIE
from leaderboard.suites import Suite, Suites

if TYPE_CHECKING:
    from leaderboard.analysis.variants import Variants


@dataclass(frozen=True)
class OwnTasks:
    """A batch's tasks that the board lacks, scored."""

    suite: Suite
    entries: list[Entry]
    """In the order of their files."""
    runs: list[RunReport]
    """The report on each entry, best first."""
    notes: list[str]
    paths: list[str]
    variants: "Variants | None" = None
    """Each entry's difference from the baseline, in raw points."""
    variants_suite: Suite | None = None


@dataclass(frozen=True)
class Answer:
    """A report, with what its screen needs to show the runs' own tasks."""

    report: Report
    own: OwnTasks | None = None


def score(batch: Batch, suites: Suites, board: Suite, *, only_board: bool) -> Answer:
    """Score a batch on the board, and unless `only_board` is set, its other tasks on their own suite."""
    own = None if only_board else score_own_tasks(batch, suites, board)
    on_board = part_on_board(batch, board) if own else batch
    if own and not on_board.runs:
        return joined(None, own, batch, suites, board)
    scored = report(on_board, suites, board, uploaded_entries(on_board, suites, board))
    return joined(scored, own, batch, suites, board) if own else Answer(scored)


def score_own_tasks(batch: Batch, suites: Suites, board: Suite) -> OwnTasks | None:
    """Return the scores of the tasks that `board` lacks, or None if there are none."""
    drafted = draft_of([batch], suites, board)
    if not drafted:
        return None
    suite = drafted.suite()
    entries = in_order_of_files(fitting_entries(suite, batch.runs), batch)
    require_few(entries)
    runs = [_run_report(suite, board, entry, entries, batch) for entry in entries]
    return OwnTasks(suite, entries, _ranked_among_themselves(suite, runs), drafted.notes, batch.paths)


def draft_of(
    batches: Sequence[Batch], suites: Suites, without: Suite | None, *, for_a_board: bool = True
) -> Draft | None:
    """Draft a suite for the batches' tasks, except those that the suite `without` scores. None if none is left."""
    runs = [run for batch in batches for run in batch.runs]
    if without:
        runs = [_without_tasks_of(without, run) for run in runs]
    choices = {task: counts for batch in batches for task, counts in batch.choices.items()}
    columns = None
    for batch in batches:
        if batch.columns:
            columns = columns.with_benchmarks_of(batch.columns) if columns else batch.columns
    try:
        return draft(runs, suites, choices, columns, for_a_board=for_a_board)
    except NothingToDraft:
        return None


def part_on_board(batch: Batch, board: Suite) -> Batch:
    """Return the batch with only the models that have some of the board's benchmarks."""
    models = {run.model.id for run in batch.runs if Contents(run).fits(board)}
    return with_fields(batch, runs=[run for run in batch.runs if run.model.id in models])


def without_board(batch: Batch, board: Suite) -> Batch:
    """Return the batch without the board's tasks."""
    runs = [_without_tasks_of(board, run) for run in batch.runs]
    return with_fields(batch, runs=[run for run in runs if run.tasks or run.figures], problems=[])


def joined(on_board: Report | None, own: OwnTasks, batch: Batch, suites: Suites, board: Suite) -> Answer:
    """Return one report with the runs on the board first. Such a run's own tasks go under its `other_tasks`."""
    waiting = {run.id: run for run in own.runs}
    runs = []
    for run in on_board.runs if on_board else ():
        if other := waiting.pop(run.id, None):
            findings = tuple(f for f in other.findings if f.benchmark or f.code == "settings-unknown")
            run = replace(run, other_tasks=replace(other, findings=tuple(f for f in findings if f not in run.findings)))
        runs.append(run)
    unscored = {run.file for run in batch.runs if not (Contents(run).fits(own.suite) or Contents(run).fits(board))}
    notes = [
        *batch.notes,
        *own.notes,
        *(f"{file}: it has no score that can be shown." for file in sorted(unscored)),
        *not_runs(batch),
    ]
    better = better_suite(batch, suites, board)
    whole = Report([*runs, *waiting.values()], notes, batch.problems, better.key if better else None)
    return Answer(replace(whole, board=on_board.board) if on_board else whole, own)


def in_order_of_files(entries: list[Entry], batch: Batch) -> list[Entry]:
    positions = {id(run): at for at, run in enumerate(batch.runs)}
    return sorted(entries, key=lambda entry: min((positions.get(id(run), 0) for run in entry.runs), default=0))


def _without_tasks_of(board: Suite, run: Run) -> Run:
    """Return the run without the board's tasks, the groups that hold them, and their subtasks."""
    contents = Contents(run)
    held = {task.name for benchmark in board.benchmarks.values() for task in contents.tasks(board, benchmark).values()}
    totals = {b.run for b in board.benchmarks.values() if contents.tasks(board, b) or contents.has_only_total(board, b)}
    if not (held or totals):
        return run
    parents = {task.name: task.listed_in or task.group for task in run.tasks}

    def lineage(name: str | None) -> set[str]:
        names: set[str] = set()
        while name and name not in names:
            names.add(name)
            name = parents.get(name)
        return names

    groups = {task.name for task in run.tasks if task.total}
    above = {group for name in held for group in lineage(name) if group in groups}
    dropped = held | above | totals
    tasks = [task for task in run.tasks if task.name not in dropped and lineage(task.name).isdisjoint(held & groups)]
    return replace(run, tasks=tuple(tasks))


def _run_report(suite: Suite, board: Suite, entry: Entry, entries: list[Entry], batch: Batch) -> RunReport:
    run = run_report(suite, entry, entries, batch.answer_sets)
    findings = list(run.findings)
    if not any(Contents(own).fits(board) for own in entry.runs):  # else the board's own report has these
        for benchmark in board.benchmarks.values():
            if names := [name for own in entry.runs for name in Contents(own).look_alikes(benchmark)]:
                findings.append(replace(audit.look_alike(benchmark, names), benchmark=None))
    return replace(run, benchmarks=from_chance(suite, entry.scores), findings=audit.gravest_first(findings))


def _ranked_among_themselves(suite: Suite, runs: list[RunReport]) -> list[RunReport]:
    """Return the reports best first. If there are several, each that has an average gets its rank among them."""
    averaged = [key for key, weight in suite.weights.items() if weight]
    ranked = [run for run in runs if run.average is not None and not run.provisional]
    placed = {}
    for run in ranked if len(runs) > 1 else ():
        average = run.average or 0.0
        rank = 1 + sum((other.average or 0) > average + TIE for other in ranked)
        placed[run.id] = Placement(
            averaged, False, average, run.low, run.high, rank, len(ranked), None, None, False, None, None, {}, [], []
        )
    runs = [replace(run, placement=placed[run.id]) if run.id in placed else run for run in runs]
    return sorted(runs, key=lambda run: run.placement.rank if run.placement else len(runs) + 1)
