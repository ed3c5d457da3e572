"""The rows of a published board: their ids, and scoring a whole table of them at once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from leaderboard.records import Model, ReportedScore, Run
from leaderboard.scoring.entries import Entry
from leaderboard.scoring.measurements import LeftOut
from leaderboard.scoring.normalize import Score, average, figure_variance, has_known_size, implied_raw
from leaderboard.scoring.rank import Floats, Ranking
from leaderboard.suites import Benchmark, Suite
from leaderboard.text import digest

ROUNDING = 0.011
_NO_FIGURE = ReportedScore()


class RowIds:
    """Assigns ids to a board's rows, in order. An id ignores the revision, so that links survive a new snapshot."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def __call__(self, model: Model) -> str:
        key = f"{model.name}|{model.precision}|{model.chat_template}"
        self._seen[key] += 1
        return digest(f"{key}|{self._seen[key]}", 12)


class ScoreColumn(NamedTuple):
    """The `Score`s of one benchmark, with NaN for None."""

    raw: Floats
    normalized: Floats
    stderr: Floats
    low: Floats
    high: Floats
    approximate: bool = False


def entry(suite: Suite, row_id: str, model: Model, scores: dict[str, Score], left_out: Iterable[LeftOut] = ()) -> Entry:
    return Entry(row_id, "published", model, scores, average(scores, suite.weights), left_out=tuple(left_out))


def score_table(suite: Suite, rows: Sequence[Run]) -> tuple[dict[str, ScoreColumn], Ranking]:
    """Score a whole table with the formulas of `from_figure`, by columns, since it may have half a million rows.

    The rows already have normalized scores. A row's published average is kept if it equals ours up to rounding.
    """
    columns = {key: _column(benchmark, rows) for key, benchmark in suite.benchmarks.items()}
    scores, errors = ({key: getattr(c, field) for key, c in columns.items()} for field in ("normalized", "stderr"))
    ours, stated = Ranking.weighted(scores, errors, suite.weights), np.array([row.average for row in rows], float)
    averages = np.where(np.abs(stated - ours.average) < ROUNDING, stated, np.minimum(100, ours.average))
    return columns, Ranking(averages, ours.stderr)


def _column(benchmark: Benchmark, rows: Sequence[Run]) -> ScoreColumn:
    figures = [row.figures.get(benchmark.key, _NO_FIGURE) for row in rows]
    raw, unknown = np.array([figure.raw for figure in figures], float), np.full(len(rows), np.nan)
    normalized = unknown if benchmark.unbounded else np.array([figure.normalized for figure in figures], float)
    if benchmark.unbounded or not has_known_size(benchmark):
        return ScoreColumn(raw, normalized, unknown, unknown, unknown)
    stderr = np.sqrt(figure_variance(benchmark, np.where(np.isnan(raw), implied_raw(benchmark, normalized), raw)))
    ends = Ranking(normalized, stderr)
    return ScoreColumn(raw, normalized, stderr, ends.low, ends.high, bool(benchmark.subtasks))
