"""Checking one model's results on each suite that they belong to, and wording the conclusion."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from leaderboard.analysis.board_reader import BoardReader
from leaderboard.analysis.comparison import Contender, every_contender, named_contender
from leaderboard.analysis.gate.baselines import (
    IN_SERIES,
    Baselines,
    Checkpoints,
    Judged,
    NoBaseline,
    OneBaseline,
    name,
)
from leaderboard.analysis.gate.sides import Side
from leaderboard.analysis.gate.verdicts import Checked, Verdict
from leaderboard.analysis.line_up import common_suite, on_own_tasks, only
from leaderboard.analysis.report import Document, better_suite
from leaderboard.errors import LeaderboardError
from leaderboard.readers import Batch
from leaderboard.records import Run
from leaderboard.scoring.entries import Entry, fitting_entries
from leaderboard.scoring.limits import first_questions
from leaderboard.scoring.matching import Contents
from leaderboard.suites import Benchmark, Suite, Suites
from leaderboard.text import listing

FALSE_ALARMS = 0.04
"""The chance that an unchanged model fails, split among the benchmarks. Under 5%, as the test is approximate."""


class Check(Document, frozen=True):
    verdict: Verdict
    """`verdict` and `summary` cover `other_suites` too."""
    summary: str
    suite: str | None
    """None for the runs' own tasks, whose scores and changes are raw."""
    model: str
    baseline: str | None
    max_drop: float | None
    benchmarks: dict[str, Checked]
    notes: list[str]
    other_suites: list["Check"] = []
    """The checks of the benchmarks that both sides ran on the board's other suites, and of their own tasks."""
    name: str = ""
    """The suite's name."""


class _Part(NamedTuple):
    """The benchmarks to check on one suite."""

    own: Side
    baselines: Baselines
    keys: list[str]


def check(suite: Suite, own: Contender, baseline: Contender, max_drop: float | None = None) -> Check:
    """Check one entry against another on the benchmarks that either of them ran."""
    side = Side(suite, *own)
    return _checked([_main_part(side, OneBaseline(side, Side(suite, *baseline)))], max_drop)


def check_results(
    suites: Suites,
    suite: str | None,
    batch: Batch,
    against: Batch | str,
    max_drop: float | None,
    board: BoardReader | None,
) -> Check:
    """Check one model's results against other results, or against the board.

    A string is `previous`, `best` or an entry's name, and never a path. With no `suite`, the default one is
    checked, and so are the benchmarks of other shown suites that both sides ran, and then any tasks that are left.
    """
    if max_drop is not None and not 0 <= max_drop < math.inf:
        raise LeaderboardError(f"--max-drop is a number of points, 0 or more, not {max_drop:g}.")
    batch.rejoin()  # so that the latest run is judged when a folder holds runs that disagree
    for given in (batch, against):
        if isinstance(given, Batch):
            given.require_whole(strictly=True)  # a damaged file may be the latest run
    main = suites[suite] if suite else _main_suite(suites, batch, against)
    entry, answer_sets = only(every_contender(batch, suites, main))
    if board and not main.is_drafted and entry.id in board.standings(main.key).positions:
        entry = entry._replace(model=board.entry(main.key, entry.id).model)  # includes edits made with `describe`
    ids = {entry.id, *(run.model.id for run in entry.runs)}
    own = Side(main, entry, answer_sets, [run for run in batch.runs if run.model.id in ids])
    baseline = None
    if isinstance(against, Batch):
        baseline = Side(main, *only(every_contender(against, suites, main)), against.runs)
    elif board and against not in IN_SERIES:
        found = on_own_tasks(board, main, against) if main.is_drafted else named_contender(board, main.key, against)
        baseline = Side(main, *found)

    def baselines_for(side: Side) -> Baselines:
        if baseline is None and board and side.suite.is_drafted:
            raise NoBaseline("No board has these tasks, so there is no checkpoint to compare with. Name a baseline.")
        if baseline is None and board:
            return Checkpoints(board, side, str(against))
        if not (same := baseline and (baseline if side is own else _on_suite(baseline, side.suite, board))):
            raise NoBaseline("The baseline has none of this suite's benchmarks.")
        return OneBaseline(side, same)

    try:
        parts = [_main_part(own, baselines_for(own))]
    except NoBaseline as reason:
        return Check("cannot-tell", str(reason), main.key or None, name(entry), None, max_drop, {}, [], name=main.name)
    others = [] if suite or main.is_drafted else [other for other in suites.shown().values() if other is not main]
    if not (suite or main.is_drafted) and baseline and (baseline.given or baseline.entry.runs):
        before = Batch(list(baseline.given or baseline.entry.runs))
        others += filter(None, [_own_suite(suites, [batch, before])])
    for other in others:
        if side := _on_suite(own, other, None):
            left = _unchecked(parts)
            with suppress(NoBaseline):
                baselines = baselines_for(side)
                new = (key for key, b in other.benchmarks.items() if left & _results_of(own.given, other, b))
                if keys := list(filter(baselines.has, new)):
                    parts.append(_Part(side, baselines, keys))
    result = _checked(parts, max_drop)
    if unchecked := sorted({title for title, _ in _unchecked(parts)}):
        why = f"{main.name} has no benchmark for it" if suite else "no visible suite scores it in both runs"
        result.notes.append(f"Not checked, as {why}: {listing(unchecked)}.")
    result.notes.extend(batch.notes)
    return result


def _main_suite(suites: Suites, batch: Batch, against: Batch | str) -> Suite:
    """Return the default suite if the results have some of its benchmarks, else the suite that suits the baseline."""
    default = suites[suites.default]
    if fitting_entries(default, batch.runs):
        return default
    if isinstance(against, Batch):
        return _own_suite(suites, [against, batch]) or default
    better = better_suite(batch, suites, default) if against in IN_SERIES else None
    return better or _own_suite(suites, [batch]) or default


def _own_suite(suites: Suites, batches: list[Batch]) -> Suite | None:
    return common_suite(suites, None, batches)[0]


def _main_part(own: Side, baselines: Baselines) -> _Part:
    return _Part(own, baselines, [key for key in own.suite.benchmarks if own.ran(key) or baselines.has(key)])


def _on_suite(side: Side, suite: Suite, board: BoardReader | None) -> Side | None:
    """Return the same model on another suite: from the results that were given, or else from the board."""
    if runs := side.given or (side.entry.runs if suite.is_drafted else ()):
        entries = (entry for entry in fitting_entries(suite, runs) if entry.id == side.entry.id)
        described = (entry._replace(model=side.entry.model) for entry in entries)
        return next((Side(suite, entry, side.answer_sets, side.given) for entry in described), None)
    if board and not suite.is_drafted and side.entry.id in board.standings(suite.key).positions:
        return Side(suite, board.entry(suite.key, side.entry.id), side.answer_sets)
    return None


def _results_of(runs: Sequence[Run], suite: Suite, benchmark: Benchmark) -> set[tuple[str, int | None]]:
    return {held for run in runs for held in Contents(run).held_for(suite, benchmark)}


def _unchecked(parts: list[_Part]) -> set[tuple[str, int | None]]:
    runs = parts[0].own.given
    groups = {task.group for run in runs for task in run.tasks if task.group != task.name}
    tasks = (t for run in runs for t in run.tasks if t.metrics and not t.total and t.name not in groups)
    given = {(task.name, task.shots) for task in tasks} | {(title, None) for run in runs for title in run.figures}
    for own, _, keys in parts:
        given = given.difference(*(_results_of(runs, own.suite, own.suite.benchmarks[key]) for key in keys))
    return given


def _checked(parts: list[_Part], max_drop: float | None) -> Check:
    chance = FALSE_ALARMS / max(1, sum(len(part.keys) for part in parts))
    main, *others = (
        _one_suite(part, {key: part.baselines.judge(key, chance, max_drop) for key in part.keys}, max_drop)
        for part in parts
    )
    suite = parts[0].own.suite
    if skipped := [key for key in suite.benchmarks if key not in parts[0].keys]:
        main.notes.insert(0, f"Not checked, as neither side ran it: {suite.labels(skipped)}.")
    labelled = [(suite.label(key), checked) for key, checked in main.benchmarks.items()]
    for (own, _, _), other in zip(parts[1:], others, strict=True):
        labelled += [(f"{own.suite.label(key)} ({own.suite.name})", one) for key, one in other.benchmarks.items()]
    verdict, summary = _conclusion(labelled, max_drop)
    return replace(main, verdict=verdict, summary=summary, other_suites=others)


def _one_suite(part: _Part, judged: dict[str, Judged], max_drop: float | None) -> Check:
    own, suite = part.own.entry, part.own.suite
    checked = {
        key: replace(
            one.checked,
            against=name(one.baseline.entry, own) if one.baseline else None,
            label=suite.label(key),
            unbounded=suite.benchmarks[key].unbounded,
        )
        for key, one in judged.items()
    }
    # If benchmarks have different baselines, name a regression's baseline first.
    order = sorted(judged.values(), key=lambda one: ("regression", "pass", "cannot-tell").index(one.checked.verdict))
    baselines = [one.baseline.entry for one in order if one.baseline]
    verdict, summary = _conclusion([(suite.label(key), one) for key, one in checked.items()], max_drop)
    against = name(baselines[0], own) if baselines else None
    notes = list(_notes(part, baselines, max((one.rivals for one in order), default=1)))
    if suite.is_drafted:
        notes.append("Scores and changes on the runs' own tasks are raw.")
    if limits := sorted({score.limit for key in checked if (score := own.scores.get(key)) and score.limit}):
        notes.append(f"This run is on {first_questions(limits[-1], [suite.benchmarks[key] for key in checked])}.")
    return Check(
        verdict,
        summary,
        suite.key or None,
        name(own, *baselines[:1]),
        against,
        max_drop,
        checked,
        notes,
        name=suite.name,
    )


def _notes(part: _Part, baselines: list[Entry], rivals: int) -> Iterator[str]:
    if isinstance(part.baselines, OneBaseline) and part.baselines.held_the_run:
        yield "The baseline includes the run being checked, so its other runs were used."
    if any(baseline.source == "published" for baseline in baselines):
        yield "The baseline is a published row, from another set-up, which alone can move a score."
    if rivals > 1:
        yield f"The noise allows for the baseline being the best of {rivals:,} checkpoints that are close."


def _conclusion(labelled: list[tuple[str, Checked]], max_drop: float | None) -> tuple[Verdict, str]:
    fell = {label: checked for label, checked in labelled if checked.verdict == "regression"}
    unknown = [label for label, checked in labelled if checked.verdict == "cannot-tell"]
    bar = f"noise and --max-drop {max_drop:g}" if max_drop else "noise"
    unsure = f"{listing(unknown, 10)} could not be judged."
    if fell:
        bar = bar if all(checked.detectable is not None for checked in fell.values()) else f"--max-drop {max_drop:g}"
        return "regression", f"{listing(fell, 10)} got worse by more than {bar}. {unsure if unknown else ''}".strip()
    if unknown or not labelled:
        return "cannot-tell", unsure if unknown else "Neither side ran a benchmark of this suite."
    return "pass", f"No benchmark got worse by more than {bar}."
