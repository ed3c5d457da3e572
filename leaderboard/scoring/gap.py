"""The gap between two scores: their difference, its interval, and whether it is more than noise."""

import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import Literal

import msgspec
from msgspec.structs import replace

from leaderboard.records import Answers
from leaderboard.scoring import limits
from leaderboard.scoring.amounts import paired_stderr
from leaderboard.scoring.normalize import Score, on_asked_questions, slope, unclamped_difference
from leaderboard.scoring.paired import SIGNIFICANT, Paired, pair
from leaderboard.scoring.uncertainty import TIE, Z95, combine
from leaderboard.suites import Benchmark

Equivalence = Literal["equivalent", "no worse", "worse", "not shown"]


class Gap(msgspec.Struct, frozen=True):
    a: float
    b: float
    difference: float
    """Always `a - b`. `stderr`, `low` and `high` belong to it."""
    stderr: float | None = None
    low: float | None = None
    high: float | None = None
    beyond_noise: bool | None = None
    """Whether the interval excludes 0, or that of `before_clamp` does. None if a score has no known error."""
    method: str = "unpaired"
    """`paired` if per-question answers for both scores were used for the test, else `unpaired`."""
    paired: Paired | None = None
    unbounded: bool = False
    """Whether the values are in the metric's own unit, and not in points. Lower may then be better."""
    relative: float | None = None
    """For a metric in its own unit: the difference as a share of B."""
    before_clamp: float | None = None
    """The difference on the questions that both answered, before scores below random guessing were raised to 0.

    It is set only if it differs from `difference`.
    """
    before_clamp_stderr: float | None = None
    only_before_clamp: bool = False
    """Whether `before_clamp` shows a change beyond noise that `difference` does not."""
    limit: int | None = None
    """If both sides asked only the same first questions, their number."""
    within: Equivalence | None = None
    """The result of the equivalence test, if one was asked for. Side by side, it is about B, with A as the baseline."""

    @property
    def tested(self) -> float:
        return self.difference if self.before_clamp is None else self.before_clamp

    @property
    def tested_stderr(self) -> float | None:
        return self.stderr if self.before_clamp is None else self.before_clamp_stderr

    @property
    def margin(self) -> float | None:
        """How far the interval reaches on its longer side. An interval stops at ± 100 points."""
        if self.low is None or self.high is None:
            return None
        return max(self.difference - self.low, self.high - self.difference)

    @property
    def excludes_zero(self) -> bool:
        return self.margin is not None and abs(self.difference) > self.margin

    @property
    def verdict(self) -> str:
        if self.only_before_clamp:
            return "beyond noise before clamping"
        return "noise unknown" if self.beyond_noise is None else "beyond noise" if self.beyond_noise else "within noise"


def gap_between(
    benchmark: Benchmark, a: Score, b: Score, answers_a: Mapping[str, Answers], answers_b: Mapping[str, Answers]
) -> Gap:
    """Return the gap between two scores. It is paired if the answers reproduce both of them."""
    if limit := limits.shared_limit(a, b):
        a, b = (on_asked_questions(benchmark, s) if s.subtasks else replace(s, limit=None) for s in (a, b))
        return replace(gap_between(benchmark, a, b, answers_a, answers_b), limit=limit)
    is_sampled = a.sampled or b.sampled
    if is_sampled and benchmark.nested:  # each nested set is sampled separately
        benchmark = replace(benchmark, nested=False)
    paired = pair(benchmark, answers_a, answers_b) if answers_a and answers_b else None
    amounts_stderr = paired_stderr(benchmark, answers_a, answers_b, (a.raw, b.raw))
    unpaired_stderr = combine([(1, a.stderr), (1, b.stderr)])
    if benchmark.unbounded:
        stderr, method = (unpaired_stderr, "unpaired") if amounts_stderr is None else (amounts_stderr, "paired")
        return _in_own_unit(a.raw or 0.0, b.raw or 0.0, stderr, method)
    ours, theirs = a.normalized or 0.0, b.normalized or 0.0
    gap = Gap(ours, theirs, ours - theirs, unpaired_stderr, paired=paired)
    unclamped = unclamped_difference(benchmark, a, b)
    if amounts_stderr is not None:
        gap = replace(gap, stderr=amounts_stderr * slope(benchmark), method="paired")
        return with_interval(with_unclamped(gap, unclamped, gap.stderr))
    is_whole = paired and (not paired.left_out or (is_sampled and all(s.sampled or not s.limited for s in (a, b))))
    if paired and is_whole and reproduces(benchmark, answers_a, a) and reproduces(benchmark, answers_b, b):
        stderr = (paired.high - paired.low) / (2 * Z95)
        # If one side answered more questions, pairing says nothing about the error of the two printed scores.
        gap = replace(gap, stderr=unpaired_stderr if paired.left_out else stderr, method="paired")
        return with_interval(with_unclamped(gap, paired.difference if is_sampled else unclamped, stderr))
    return with_interval(with_unclamped(gap, unclamped, unpaired_stderr))


def with_unclamped(gap: Gap, difference: float, stderr: float | None) -> Gap:
    if abs(difference - gap.difference) <= TIE and stderr == gap.stderr:
        return gap
    return replace(gap, before_clamp=difference, before_clamp_stderr=stderr)


def with_interval(gap: Gap, tests: int = 1) -> Gap:
    """Return the gap with its interval and verdict. With Bonferroni's correction, all `tests` hold together at 95%."""
    if gap.stderr is None or gap.tested_stderr is None:
        return gap
    tested_margin = _tested_margin(gap, gap.tested_stderr, tests)
    margin = tested_margin if gap.tested_stderr == gap.stderr else _z(tests) * gap.stderr
    most = math.inf if gap.unbounded else 100.0
    gap = replace(gap, low=max(-most, gap.difference - margin), high=min(most, gap.difference + margin))
    is_shown = gap.excludes_zero and gap.difference * gap.tested > 0
    is_hidden = abs(gap.tested) > tested_margin and gap.before_clamp is not None and not is_shown
    return replace(gap, beyond_noise=gap.excludes_zero or is_hidden, only_before_clamp=is_hidden)


def with_equivalence(gap: Gap, within: float, tests: int = 1, *, is_a_the_baseline: bool = False) -> Gap:
    """Return the gap with a verdict on whether the variant is within so many points of the baseline.

    The whole interval must lie inside that margin. So must the interval before clamping, since two scores of 0 can be
    far apart.
    """
    if gap.unbounded:
        return gap
    if gap.low is None or gap.high is None or gap.tested_stderr is None:
        return replace(gap, within="not shown")
    margin, sign = _tested_margin(gap, gap.tested_stderr, tests), -1 if is_a_the_baseline else 1
    shown = [sign * gap.low, sign * gap.high]
    ends = [*shown, sign * gap.tested - margin, sign * gap.tested + margin]
    if min(ends) > -within:
        return replace(gap, within="equivalent" if max(ends) < within else "no worse")
    return replace(gap, within="worse" if max(shown) < -within else "not shown")


def as_measured(benchmark: Benchmark, gap: Gap, a: Score, b: Score) -> Gap:
    """Return a gap in points as one in the metric's own unit, such as an error rate or a grade from 1 to 10."""
    stderr = None if gap.stderr is None else gap.stderr * benchmark.raw_scale / slope(benchmark)
    values = ((score.raw or 0.0) * benchmark.raw_scale for score in (a, b))
    return replace(_in_own_unit(next(values), next(values), stderr, gap.method), limit=gap.limit)


def reproduces(benchmark: Benchmark, answer_sets: Mapping[str, Answers], score: Score) -> bool:
    """Return whether these answers add up to this raw score, which shows that they come from the same run."""
    if score.raw is None or answer_sets.keys() != benchmark.parts.keys():
        return False
    marks = [answer_set.attempts[0].marks.replace(".", "") or "0" for answer_set in answer_sets.values()]
    if score.sampled:
        shares = dict(zip(answer_sets, (own.count("1") / len(own) for own in marks), strict=True))
        return all(abs(shares[part.name] - part.raw) < 1e-6 for part in score.subtasks)
    groups = ["".join(marks)] if benchmark.pool == "questions" else marks
    return abs(sum(group.count("1") / len(group) for group in groups) / len(groups) - score.raw) < 1e-6


def _in_own_unit(a: float, b: float, stderr: float | None, method: str) -> Gap:
    relative = (a - b) / abs(b) if b else None
    return with_interval(Gap(a, b, a - b, stderr, method=method, unbounded=True, relative=relative))


def _z(tests: int) -> float:
    return Z95 if tests == 1 else -NormalDist().inv_cdf(SIGNIFICANT / tests / 2)


def _tested_margin(gap: Gap, stderr: float, tests: int) -> float:
    """Return the margin of the tested difference. Where McNemar's exact test disagrees with it, that test decides."""
    margin = _z(tests) * stderr
    if not (gap.paired and gap.method == "paired" and gap.tested):
        return margin
    if (gap.paired.p < SIGNIFICANT / tests) == (abs(gap.tested) > margin):
        return margin
    return _z(tests) * abs(gap.tested) / max(1.0, -NormalDist().inv_cdf(max(gap.paired.p, 1e-300) / 2))
