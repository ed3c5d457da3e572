"""`rank` for any results: the board's benchmarks are placed on it, and the other tasks on their own."""

from collections import Counter
from dataclasses import replace as with_fields

from msgspec.structs import replace

from leaderboard.analysis import own_tasks, placement, variants
from leaderboard.analysis.board_reader import BoardReader
from leaderboard.analysis.comparison import Contender
from leaderboard.analysis.line_up import Given, line_up, only
from leaderboard.analysis.own_tasks import Answer, OwnTasks
from leaderboard.analysis.places import Places
from leaderboard.errors import LeaderboardError
from leaderboard.readers import Batch
from leaderboard.scoring import audit
from leaderboard.scoring.entries import Entry
from leaderboard.suites import Suite


def rank(source: BoardReader, board: Suite, batch: Batch, against: Given | None, *, only_board: bool) -> Answer:
    own = None if only_board else own_tasks.score_own_tasks(batch, source.suites, board)
    on_board = own_tasks.part_on_board(batch, board) if own else batch
    report = None
    if on_board.runs or not own:
        baseline = None if against is None else only(line_up(source, board, [against], only_board=True).sides[0])
        report = placement.rank(source, board.key, on_board, baseline)
    if not own:
        assert report
        return Answer(report)
    own = _with_places(source, own, batch)
    try:
        own = _with_baseline(source, board, own, batch, against)
    except LeaderboardError:
        if not report:  # otherwise the baseline has served for the board's benchmarks
            raise
    return own_tasks.joined(report, own, batch, source.suites, board)


def _with_places(source: BoardReader, own: OwnTasks, batch: Batch) -> OwnTasks:
    finder, entries = Places(source, own.suite), {entry.id: entry for entry in own.entries}
    runs = []
    for run in own.runs:
        places, other_shots = finder.of(entries[run.id])
        answers = placement.task_answers(own.suite, entries[run.id], batch)
        placed = run.placement or None
        runs.append(
            replace(run, places=places, other_shots=other_shots, answers=answers, placement=placed, baseline=None)
        )
    return with_fields(own, runs=runs)


def _with_baseline(source: BoardReader, board: Suite, own: OwnTasks, batch: Batch, against: Given | None) -> OwnTasks:
    """Return the scores with each run's difference from one baseline, on all the tasks that they share."""
    if against is None and len(own.entries) < 2:
        return own
    given = [own_tasks.without_board(batch, board), *([] if against is None else [against])]
    suite, sides, *_ = line_up(source, board, given, only_board=False, only_own=True).with_choices()
    baseline, reason = (
        _default_baseline(sides[0]) if against is None else (only(sides[1]), "the baseline that you chose")
    )
    others = {entry.id: (entry, sets) for entry, sets in sides[0] if not variants.is_same_results(entry, baseline[0])}
    if not others:
        return own
    runs = []
    for run in own.runs:
        if run.id in others:
            compared, unlike = placement.baseline_of(suite, others[run.id], baseline, reason)
            said = {finding.benchmark for finding in run.findings if finding.code == "task-changed"}
            unlike = [finding for finding in unlike if finding.benchmark in run.benchmarks.keys() - said]
            run = replace(run, baseline=compared, findings=audit.gravest_first([*run.findings, *unlike]))
        runs.append(run)
    table = variants.against(suite, baseline, list(others.values()))
    return with_fields(own, runs=runs, variants=table, variants_suite=suite)


def _default_baseline(contenders: list[Contender]) -> tuple[Contender, str]:
    """Return the model that most others were quantized or tuned from. Failing that, return the first one."""
    entries: list[Entry] = [entry for entry, _ in contenders]
    related = [found for entry in entries if (found := placement.baseline_in_upload(entry, entries))]
    if not related:
        return contenders[0], "the first run in this upload"
    chosen, reason = Counter((entry.id, reason) for entry, reason in related).most_common(1)[0][0]
    return next(contender for contender in contenders if contender[0].id == chosen), reason
