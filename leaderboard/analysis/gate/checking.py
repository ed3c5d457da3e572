"""Checking one model's results on each suite that they belong to, and wording the conclusion."""

import math
from collections.abc import Iterator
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
from leaderboard.scoring.entries import Entry, fitting_entries
from leaderboard.scoring.limits import first_questions
from leaderboard.suites import Suite, Suites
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
    batch.require_whole(strictly=True)  # a damaged file may be the latest run
    if isinstance(against, Batch):
        against.require_whole(strictly=True)

    main = suites[suite] if suite else _main_suite(suites, batch, against)
    side = _side_to_check(suites, main, batch, board)
    baseline = _named_baseline(suites, main, against, board)
    try:
        parts = [_main_part(side, _baselines(side, baseline, against, board))]
    except NoBaseline as reason:
        model = name(side.entry)
        return Check("cannot-tell", str(reason), main.key or None, model, None, max_drop, {}, [], name=main.name)

    if not (suite or main.is_drafted):
        for other in _other_suites(suites, main, batch, baseline):
            with suppress(NoBaseline):
                parts += _part_on_suite(other, parts, baseline, against, board)

    result = _checked(parts, max_drop)
    unchecked = sorted({title for title, _ in _unchecked(parts)})
    if unchecked:
        why = f"{main.name} has no benchmark for it" if suite else "no visible suite scores it in both runs"
        result.notes.append(f"Not checked, as {why}: {listing(unchecked)}.")
    result.notes.extend(batch.notes)
    return result


def _side_to_check(suites: Suites, suite: Suite, batch: Batch, board: BoardReader | None) -> Side:
    entry, answer_sets = only(every_contender(batch, suites, suite))
    if board and not suite.is_drafted and entry.id in board.standings(suite.key).positions:
        entry = entry._replace(model=board.entry(suite.key, entry.id).model)  # includes edits made with `describe`
    ids = {entry.id, *(run.model.id for run in entry.runs)}
    return Side(suite, entry, answer_sets, [run for run in batch.runs if run.model.id in ids])


def _named_baseline(suites: Suites, suite: Suite, against: Batch | str, board: BoardReader | None) -> Side | None:
    """Return the baseline that was given as results or by its name. None if it is a checkpoint, still to be chosen."""
    if isinstance(against, Batch):
        entry, answer_sets = only(every_contender(against, suites, suite))
        return Side(suite, entry, answer_sets, against.runs)
    if not board or against in IN_SERIES:
        return None
    if suite.is_drafted:
        return Side(suite, *on_own_tasks(board, suite, against))
    return Side(suite, *named_contender(board, suite.key, against))


def _baselines(side: Side, named: Side | None, against: Batch | str, board: BoardReader | None) -> Baselines:
    """Return what a side is checked against on its suite: the named baseline, or else the series' checkpoints."""
    if named is None and board:
        if side.suite.is_drafted:
            raise NoBaseline("No board has these tasks, so there is no checkpoint to compare with. Name a baseline.")
        return Checkpoints(board, side, str(against))
    if named and named.suite is not side.suite:
        named = _on_suite(named, side.suite, board)
    if not named:
        raise NoBaseline("The baseline has none of this suite's benchmarks.")
    return OneBaseline(side, named)


def _other_suites(suites: Suites, main: Suite, batch: Batch, baseline: Side | None) -> list[Suite]:
    """Return the other shown suites, and last a suite of both sides' own tasks, if the baseline has runs."""
    others = [other for other in suites.shown().values() if other is not main]
    baseline_runs = (baseline.given or baseline.entry.runs) if baseline else ()
    if baseline_runs:
        drafted = _own_suite(suites, [batch, Batch(list(baseline_runs))])
        if drafted:
            others.append(drafted)
    return others


def _part_on_suite(
    suite: Suite, parts: list[_Part], named: Side | None, against: Batch | str, board: BoardReader | None
) -> list[_Part]:
    """Return a part with the suite's benchmarks that both sides ran and that `parts` leave unchecked, if any."""
    main_side = parts[0].own
    side = _on_suite(main_side, suite, None)
    if not side:
        return []
    baselines = _baselines(side, named, against, board)
    unchecked = _unchecked(parts)
    keys = []
    for key, benchmark in suite.benchmarks.items():
        if unchecked & main_side.given_for(suite, benchmark) and baselines.has(key):
            keys.append(key)
    return [_Part(side, baselines, keys)] if keys else []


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
    runs = side.given
    if not runs and suite.is_drafted:
        runs = side.entry.runs
    if runs:
        for entry in fitting_entries(suite, runs):
            if entry.id == side.entry.id:
                return Side(suite, entry._replace(model=side.entry.model), side.answer_sets, side.given)
    elif board and not suite.is_drafted and side.entry.id in board.standings(suite.key).positions:
        return Side(suite, board.entry(suite.key, side.entry.id), side.answer_sets)
    return None


def _unchecked(parts: list[_Part]) -> set[tuple[str, int | None]]:
    """Return the name and shots of each given task or table column that belongs to no benchmark of these parts."""
    runs = parts[0].own.given
    groups = {task.group for run in runs for task in run.tasks if task.group != task.name}
    unchecked: set[tuple[str, int | None]] = set()
    for run in runs:
        for task in run.tasks:
            if task.metrics and not task.total and task.name not in groups:
                unchecked.add((task.name, task.shots))
        for title in run.figures:
            unchecked.add((title, None))
    for part in parts:
        suite = part.own.suite
        for key in part.keys:
            unchecked -= parts[0].own.given_for(suite, suite.benchmarks[key])
    return unchecked


def _checked(parts: list[_Part], max_drop: float | None) -> Check:
    chance = FALSE_ALARMS / max(1, sum(len(part.keys) for part in parts))
    checks = []
    for part in parts:
        judged = {key: part.baselines.judge(key, chance, max_drop) for key in part.keys}
        checks.append(_one_suite(part, judged, max_drop))
    main, *others = checks
    suite = parts[0].own.suite
    skipped = [key for key in suite.benchmarks if key not in parts[0].keys]
    if skipped:
        main.notes.insert(0, f"Not checked, as neither side ran it: {suite.labels(skipped)}.")
    labelled = [(checked.label, checked) for checked in main.benchmarks.values()]
    for other in others:
        labelled += [(f"{checked.label} ({other.name})", checked) for checked in other.benchmarks.values()]
    verdict, summary = _conclusion(labelled, max_drop)
    return replace(main, verdict=verdict, summary=summary, other_suites=others)


def _one_suite(part: _Part, judged: dict[str, Judged], max_drop: float | None) -> Check:
    entry = part.own.entry
    suite = part.own.suite
    benchmarks = {}
    for key, judgement in judged.items():
        benchmarks[key] = replace(
            judgement.checked,
            against=name(judgement.baseline.entry, entry) if judgement.baseline else None,
            label=suite.label(key),
            unbounded=suite.benchmarks[key].unbounded,
        )
    # If benchmarks have different baselines, name a regression's baseline first.
    order = ("regression", "pass", "cannot-tell")
    judgements = sorted(judged.values(), key=lambda judgement: order.index(judgement.checked.verdict))
    baselines = [judgement.baseline.entry for judgement in judgements if judgement.baseline]
    rivals = max((judgement.rivals for judgement in judgements), default=1)
    verdict, summary = _conclusion([(checked.label, checked) for checked in benchmarks.values()], max_drop)
    return Check(
        verdict=verdict,
        summary=summary,
        suite=suite.key or None,
        model=name(entry, *baselines[:1]),
        baseline=name(baselines[0], entry) if baselines else None,
        max_drop=max_drop,
        benchmarks=benchmarks,
        notes=list(_notes(part, baselines, rivals)),
        name=suite.name,
    )


def _notes(part: _Part, baselines: list[Entry], rivals: int) -> Iterator[str]:
    if isinstance(part.baselines, OneBaseline) and part.baselines.held_the_run:
        yield "The baseline includes the run being checked, so its other runs were used."
    if any(baseline.source == "published" for baseline in baselines):
        yield "The baseline is a published row, from another set-up, which alone can move a score."
    if rivals > 1:
        yield f"The noise allows for the baseline being the best of {rivals:,} checkpoints that are close."
    suite = part.own.suite
    if suite.is_drafted:
        yield "Scores and changes on the runs' own tasks are raw."
    scores = [score for key, score in part.own.entry.scores.items() if key in part.keys]
    limit = max((score.limit or 0 for score in scores), default=0)
    if limit:
        yield f"This run is on {first_questions(limit, [suite.benchmarks[key] for key in part.keys])}."


def _conclusion(labelled: list[tuple[str, Checked]], max_drop: float | None) -> tuple[Verdict, str]:
    if not labelled:
        return "cannot-tell", "Neither side ran a benchmark of this suite."
    fell = {label: checked for label, checked in labelled if checked.verdict == "regression"}
    unknown = [label for label, checked in labelled if checked.verdict == "cannot-tell"]
    unjudged = f"{listing(unknown, 10)} could not be judged." if unknown else ""
    threshold = f"noise and --max-drop {max_drop:g}" if max_drop else "noise"
    if fell:
        if any(checked.detectable is None for checked in fell.values()):
            threshold = f"--max-drop {max_drop:g}"
        return "regression", f"{listing(fell, 10)} got worse by more than {threshold}. {unjudged}".strip()
    if unknown:
        return "cannot-tell", unjudged
    return "pass", f"No benchmark got worse by more than {threshold}."
