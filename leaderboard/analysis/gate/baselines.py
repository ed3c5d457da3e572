"""Baselines for a check: either one fixed baseline, or a checkpoint of the run's series chosen per benchmark."""

from collections.abc import Iterator
from itertools import islice
from statistics import NormalDist
from typing import NamedTuple, Protocol

import numpy as np
from msgspec.structs import replace

from leaderboard.analysis.board_reader import BoardReader
from leaderboard.analysis.comparison import distinct_labels
from leaderboard.analysis.gate.sides import Side, obstacle, own_obstacle
from leaderboard.analysis.gate.verdicts import Checked, cannot_tell, judge
from leaderboard.analysis.standings import Standings
from leaderboard.readers import model_args
from leaderboard.scoring.entries import Entry
from leaderboard.scoring.rank import Floats, Mask, Positions, Ranking
from leaderboard.scoring.uncertainty import Z95

IN_SERIES = ("previous", "best")
_FULL_PRECISIONS = (None, "float32", "bfloat16", "float16")
"""The unquantized precisions. Checkpoints at any of these count as having the same set-up."""


class NoBaseline(Exception):
    """There is nothing to compare the run with. The message says why."""


class Judged(NamedTuple):
    checked: Checked
    baseline: Side | None
    rivals: int = 1
    """The number of checkpoints within noise of the best one. The more there are, the likelier it was just lucky."""


class Baselines(Protocol):
    def has(self, key: str) -> bool:
        """Return whether the run is expected to have this benchmark."""

    def judge(self, key: str, chance: float, max_drop: float | None) -> Judged: ...


class OneBaseline:
    def __init__(self, own: Side, baseline: Side) -> None:
        if (before := baseline.without(own)) is None:
            raise NoBaseline(
                "The baseline has no run but the one being checked, so there is nothing to compare. "
                "Name another baseline."
            )
        self._own, self.baseline, self.held_the_run = own, before, before is not baseline

    def has(self, key: str) -> bool:
        return self.baseline.ran(key)

    def judge(self, key: str, chance: float, max_drop: float | None) -> Judged:
        return Judged(judge(key, self._own, self.baseline, chance, max_drop), self.baseline)


class Checkpoints:
    """Uses the `previous` or `best` comparable checkpoint of the run's series as each benchmark's baseline."""

    def __init__(self, source: BoardReader, own: Side, which: str) -> None:
        model = own.entry.model
        if model.series is None or model.step is None:
            raise NoBaseline(
                f"{own.entry.label} is not part of a training run, so it has no {which} one. Name a baseline, or give "
                "the run a series and a step (docs/teams.md)."
            )
        self._source, self._own, self._which = source, own, which
        self._standings = source.standings(own.suite.key)
        self._loaded: dict[int, Side | None] = {}
        columns = self._standings.columns
        self._steps: Floats = columns["step"]
        is_other = (self._steps < model.step) if which == "previous" else ~np.isnan(self._steps)
        self._in_series = _in_series(self._standings, own.entry) & is_other & (columns["id"] != own.entry.id)
        if not self._in_series.any():
            raise NoBaseline(
                f"The board has no {'earlier' if which == 'previous' else 'other'} checkpoint of {model.series}"
                f"{' from the same folder' if model.training_folder else ''}."
            )
        precisions = _FULL_PRECISIONS if model.precision in _FULL_PRECISIONS else (model.precision,)
        self._alike = self._in_series & np.array([precision in precisions for precision in columns["precision"]])
        for field in ("quantization", "variant", "chat_template"):
            self._alike &= columns[field] == getattr(model, field)

    def has(self, key: str) -> bool:
        return bool(self._standings.comparable[key][self._alike if self._alike.any() else self._in_series].any())

    def judge(self, key: str, chance: float, max_drop: float | None) -> Judged:
        having = self._in_series & self._has_score(key)
        found = next(self._comparable(key, having & self._alike), None) or next(self._comparable(key, having), None)
        if not found:
            rows = self._in_order(key, having if having.any() else self._in_series)[0]
            first = next(filter(None, map(self._load, rows.tolist())), None)
            reason = obstacle(key, self._own, first) if first else "Its series has no other run."
            return Judged(cannot_tell(key, self._own, first, reason), first)
        at, baseline, rivals = found
        checked = judge(key, self._own, baseline, chance / rivals, max_drop)
        if checked.verdict == "pass" and (doubt := self._doubt(key, at, having, chance, max_drop)):
            checked = replace(checked, verdict="cannot-tell", reason=doubt)
        return Judged(checked, baseline, rivals)

    def _doubt(self, key: str, at: int, having: Mask, chance: float, max_drop: float | None) -> str | None:
        """Return why a pass is inconclusive because a stronger checkpoint could not be the baseline, or None."""
        others = self._in_series & (self._steps > self._steps[at] if self._which == "previous" else True)
        # If a step was also evaluated in this run's set-up, ignore its entries in other set-ups.
        represented = np.append(self._steps[having & self._alike], self._own.entry.model.step or 0)
        others &= self._alike | ~np.isin(self._steps, represented)
        for _, other, rivals in islice(self._comparable(key, others & having & ~self._alike), 1):
            if judge(key, self._own, other, chance / rivals, max_drop).verdict != "pass":
                return (
                    f"It passes against the baseline, but not against {name(other.entry)}, which has another "
                    "precision, set-up or label. Run that checkpoint as this one was run, or name a baseline."
                )
        for stronger in self._stronger(key, at, np.flatnonzero(others)):
            if (side := self._load(stronger)) and obstacle(key, self._own, side):
                return (
                    f"It passes only against a weaker checkpoint, since {name(side.entry)} has no comparable score. "
                    "Run that checkpoint on it, or name a baseline."
                )
        return None

    def _stronger(self, key: str, at: int, rows: Positions) -> list[int]:
        """Return those of `rows` that beat row `at` by more than noise on a benchmark other than `key`.

        If row `at` has no other benchmark, they are compared on `key`.
        """
        keys = [other for other in self._own.suite.benchmarks if other != key and self._has_score(other)[at]] or [key]
        z = -NormalDist().inv_cdf(0.025 / max(1, len(rows)) / len(keys))
        beats = np.zeros(len(rows), bool)
        for other in keys:
            merit, stderr = self._merit([other])
            beats |= merit[rows] - merit[at] > z * np.hypot(stderr[rows], stderr[at])
        return list(rows[beats].tolist())

    def _comparable(self, key: str, chosen: Mask) -> Iterator[tuple[int, Side, int]]:
        """Yield the position, side and number of rivals of each comparable checkpoint, in order of preference."""
        if own_obstacle(key, self._own):
            return
        rows, rivals = self._in_order(key, chosen)
        for at in rows.tolist():
            if (side := self._load(at)) and not obstacle(key, self._own, side):
                yield at, side, rivals

    def _in_order(self, key: str, chosen: Mask) -> tuple[Positions, int]:
        """Return the chosen rows in order of preference, and how many are within noise of the first.

        For `previous`, the latest step comes first. For `best`, the highest average does, taken over the benchmarks
        that the run and all of these rows have.
        """
        rows, suite = np.flatnonzero(chosen), self._own.suite
        if self._which == "previous" or not len(rows):
            is_other_precision = self._standings.columns["precision"][rows] != self._own.entry.model.precision
            return rows[np.lexsort((is_other_precision, -self._steps[rows]))], 1
        shared = [k for k in self._own.entry.scores if suite.weights[k] and self._has_score(k)[rows].all()]
        merit, stderr = (values[rows] for values in self._merit(shared or [key]))
        order = np.argsort(-merit, kind="stable")
        is_close = merit[order[0]] - merit <= Z95 * np.hypot(stderr, stderr[order[0]])
        return rows[order], max(1, int(np.count_nonzero(is_close)))

    def _merit(self, keys: list[str]) -> tuple[Floats, Floats]:
        """Return each row's average over these benchmarks, and its error. Higher is better."""
        standings, first = self._standings, self._own.suite.benchmarks[keys[0]]
        if first.unbounded:
            return standings.raw[first.key] * (-1 if first.lower_is_better else 1), standings.stderr[first.key]
        weights = {key: standings.suite.weights[key] or 1 for key in keys}
        ranking = Ranking.weighted(standings.normalized, standings.stderr, weights)
        return ranking.average, ranking.stderr

    def _has_score(self, key: str) -> Mask:
        """Return which rows may be a baseline. A shortened one may, if the run is shortened too."""
        standings, own = self._standings, self._own.entry.scores.get(key)
        if key not in standings.suite.bounded or (own and own.limit):
            return standings.comparable[key]
        return ~np.isnan(standings.counted[key])

    def _load(self, at: int) -> Side | None:
        if at not in self._loaded:
            entry = self._source.entry(self._own.suite.key, self._standings.columns["id"][at])
            self._loaded[at] = Side(self._own.suite, entry, self._source.answer_sets(entry)).without(self._own)
        return self._loaded[at]


def name(entry: Entry, *others: Entry) -> str:
    """Return an entry's label with its step, and any details needed to distinguish it from `others`."""
    label = distinct_labels([entry, *others])[0]
    step = "" if entry.model.step is None else f" · step {entry.model.step:,}"
    return label if step in label else label + step


def _in_series(standings: Standings, own: Entry) -> Mask:
    """Return a mask of the rows in the entry's series. Training runs with one name are told apart by their folder."""
    columns, model = standings.columns, own.model
    series = (model.series or "").removesuffix(f"~{model.training_folder}")
    chosen: Mask = (columns["series"] == series) | (columns["series"] == f"{series}~{model.training_folder}")
    for at in np.flatnonzero(chosen).tolist() if model.training_folder else ():
        folder, checkpoint = columns["training_folder"][at], columns["checkpoint"][at]
        if folder is None and checkpoint:  # no folder was stored, so check against the digest of the checkpoint's path
            chosen[at] = all(model_args.may_be_beside(run, columns["model"][at], checkpoint) for run in own.runs)
        else:
            chosen[at] = not folder or folder == model.training_folder
    return chosen
