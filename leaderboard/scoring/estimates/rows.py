"""The table that estimates are made from and for: n models by d benchmarks, with NaN where a score is missing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaderboard.scoring.entries import Entry
from leaderboard.scoring.rank import Floats, Mask
from leaderboard.suites import Suite

_MARGIN = 0.01
"""Keeps the logits of 0 and 1 finite."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Models' scores as arrays. The columns are the benchmarks of `suite.bounded`, in order."""

    suite: Suite
    names: NDArray[np.str_]
    normalized: Floats
    """(n, d)"""
    raw: Floats
    """(n, d): raw scores, which distinguish the scores that all normalize to 0."""
    stderr: Floats
    """(n, d)"""
    reasoning: Floats
    """(n,): 1, 0, or NaN where it is not known."""
    doubted: Mask
    """(n, d): the scores that the audit warns of. They count in an average, but no estimate rests on them."""

    @classmethod
    def from_columns(
        cls,
        suite: Suite,
        names: Iterable[str],
        normalized: Mapping[str, Floats],
        raw: Mapping[str, Floats],
        stderr: Mapping[str, Floats],
        reasoning: Iterable[bool | None] | None = None,
        doubted: Mapping[str, Mask] | None = None,
    ) -> "Rows":
        """Build the rows from one column per benchmark. A score counts as measured if `normalized` has it."""
        listed = np.array(list(names), dtype=str)

        def table(columns: Mapping[str, NDArray[Any]]) -> Floats:
            return np.array([columns[key] for key in suite.bounded], float).reshape(len(suite.bounded), len(listed)).T

        flags = np.array([None] * len(listed) if reasoning is None else list(reasoning), float)
        is_doubted = table(doubted) > 0 if doubted else np.zeros((len(listed), len(suite.bounded)), bool)
        return cls(suite, listed, table(normalized), table(raw), table(stderr), flags, is_doubted)

    @classmethod
    def from_entries(cls, suite: Suite, entries: Sequence[Entry]) -> "Rows":
        """Build the rows from entries. Only comparable scores from full runs or random samples count as measured."""
        counted = [
            {k: s for k, s in e.scores.items() if s.comparable and (s.sampled or not s.limited)} for e in entries
        ]
        normalized, raw, stderr = (
            {
                key: np.array([getattr(scores.get(key), field, None) for scores in counted], float)
                for key in suite.bounded
            }
            for field in ("normalized", "raw", "stderr")
        )
        names, reasoning = [e.model.name for e in entries], [e.model.reasoning for e in entries]
        doubted = {key: np.array([key in entry.doubted for entry in entries], bool) for key in suite.bounded}
        return cls.from_columns(suite, names, normalized, raw, stderr, reasoning, doubted)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, chosen: Any) -> "Rows":
        arrays = (self.normalized, self.raw, self.stderr, self.reasoning)
        normalized, raw, stderr, reasoning = (array[chosen] for array in arrays)
        return Rows(self.suite, self.names[chosen], normalized, raw, stderr, reasoning, self.doubted[chosen])

    def without(self, hidden: Mask) -> "Rows":
        return replace(self, normalized=np.where(hidden, np.nan, self.normalized))

    @cached_property
    def trusted(self) -> "Rows":
        """The rows with only the scores that an estimate may rest on."""
        return self.without(self.doubted) if self.doubted.any() else self

    @property
    def keys(self) -> list[str]:
        return list(self.suite.bounded)

    @cached_property
    def measured(self) -> Mask:
        return ~np.isnan(self.normalized)

    @cached_property
    def organisations(self) -> NDArray[np.str_]:
        """The part of a name before `/`; empty where there is none."""
        return np.array([name.rpartition("/")[0].partition("/")[0].casefold() for name in self.names.tolist()], str)

    @cached_property
    def same_topic(self) -> Mask:
        """(d, d): whether two benchmarks share a topic. A benchmark without a topic matches only itself."""
        topics = np.array([b.topic or f"[{key}]" for key, b in self.suite.bounded.items()], str)
        return np.asarray(topics[:, None] == topics)

    @cached_property
    def scale(self) -> "Scale":
        return Scale(self.suite)

    @cached_property
    def logits(self) -> Floats:
        """(n, d): the scores as logits, an unbounded scale on which their variance is roughly constant."""
        scale = self.scale
        below_floor = (self.normalized == 0) & scale.pooled & ~np.isnan(self.raw)
        raw = np.where(below_floor, self.raw, scale.floor + self.normalized / 100 * (scale.perfect - scale.floor))
        share = _MARGIN + (1 - 2 * _MARGIN) * np.clip((raw - scale.worst) / (scale.perfect - scale.worst), 0, 1)
        return np.asarray(np.log(share / (1 - share)))


class Scale:
    """Converts logits back to raw or normalized scores. The last axis of each array is the benchmarks."""

    def __init__(self, suite: Suite) -> None:
        benchmarks = suite.bounded.values()
        self.worst = np.array([b.max if b.lower_is_better else b.min for b in benchmarks])
        self.floor = np.array([b.mean_floor for b in benchmarks])
        self.perfect = np.array([b.perfect for b in benchmarks])
        self.pooled = np.array([b.normalize == "pooled" for b in benchmarks], bool)

    def raw(self, logits: Floats) -> Floats:
        share = np.clip(((1 + np.tanh(logits / 2)) / 2 - _MARGIN) / (1 - 2 * _MARGIN), 0, 1)
        return np.asarray(self.worst + share * (self.perfect - self.worst))

    def normalized(self, logits: Floats) -> Floats:
        return np.asarray(100 * np.maximum(0, (self.raw(logits) - self.floor) / (self.perfect - self.floor)))
