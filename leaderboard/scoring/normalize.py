"""From raw values to scores between random guessing (0) and perfect (100). Nothing is rounded."""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache, reduce
from operator import add
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from leaderboard.records import RUN, Provenance, ReportedScore
from leaderboard.scoring.uncertainty import Z95, Values, combine, effective_size, interval, variance
from leaderboard.suites.benchmark import ScoreScale


class Measured(NamedTuple):
    raw: float
    questions: int | None
    stderr: float | None = None
    """The error that the harness reports. It is used only if the metric is not a fraction of the questions."""


class Part(msgspec.Struct, frozen=True):
    """One subtask's contribution to a benchmark's score."""

    name: str
    raw: float
    questions: int | None
    share: float
    """Its weight in the benchmark; the shares add up to 1."""
    baseline: float
    normalized: float | None
    """None where the benchmark is normalized once, after pooling."""
    clamped: bool
    stderr: float | None = None
    """The error of `raw` that the harness reports."""


class Score(msgspec.Struct, frozen=True):
    raw: float | None
    normalized: float | None
    """None for an unbounded metric, whose error and interval are then in the unit of `raw`."""
    provenance: Provenance
    stderr: float | None = None
    low: float | None = None
    high: float | None = None
    comparable: bool = True
    """False if a blocking finding keeps the score out of the average and the rank."""
    limited: bool = False
    approximate: bool = False
    """Whether the interval was computed from the raw mean, because the subtasks' scores are unknown."""
    subtasks: tuple[Part, ...] = ()
    sampled: bool = False
    """Whether the run asked a random sample of the questions, so that this estimates the full run's score."""
    limit: int | None = None
    """If a limit asked only the first questions of each task, their number."""
    also: dict[str, float] = {}
    """The task's other metrics, by `metric` or `metric,filter`, in their own units."""


class Average(NamedTuple):
    value: float | None = None
    stderr: float | None = None
    low: float | None = None
    high: float | None = None


def norm(raw: float, floor: float, perfect: float) -> float:
    return 100 * max(0.0, (raw - floor) / (perfect - floor))


def slope(benchmark: ScoreScale, part: str | None = None) -> float:
    """Normalized points for each unit of raw score, above the floor."""
    return 100 / abs(benchmark.perfect - benchmark.floor(part))


def shares(benchmark: ScoreScale, sizes: Mapping[str, int | None]) -> dict[str, float]:
    weights = {part: (size or 1) if benchmark.pool == "questions" else 1 for part, size in sizes.items()}
    total = sum(weights.values())
    return {part: weight / total for part, weight in weights.items()}


def from_subtasks(benchmark: ScoreScale, measured: Mapping[str, Measured]) -> Score:
    if benchmark.unbounded:
        return _unbounded(benchmark, measured)
    each = benchmark.normalize == "subtasks"
    parts = []
    for name, share in shares(benchmark, {name: m.questions for name, m in measured.items()}).items():
        (raw, questions, reported), floor = measured[name], benchmark.floor(name)
        clamped = each and (raw > floor if benchmark.lower_is_better else raw < floor)
        own_score = norm(raw, floor, benchmark.perfect) if each else None
        parts.append(Part(name, raw, questions, share, floor, own_score, clamped, reported))
    raw = min(benchmark.max, math.fsum(part.share * part.raw for part in parts))
    if each:
        normalized = min(100.0, math.fsum(part.share * (part.normalized or 0) for part in parts))
    else:
        normalized = norm(raw, benchmark.floor(), benchmark.perfect)
    if benchmark.nested and benchmark.is_fraction:
        n = effective_size(part.questions or 1 for part in parts)
        stderr: float | None = slope(benchmark) * math.sqrt(variance(raw, n))
    else:
        stderr = combine((p.share * slope(benchmark, p.name), _stderr(benchmark, measured[p.name])) for p in parts)
    low, high = interval(normalized, stderr)
    return Score(raw, normalized, RUN, stderr, low, high, subtasks=tuple(parts))


def on_asked_questions(benchmark: ScoreScale, score: Score) -> Score:
    """Score a run's subtasks again, with the ordinary interval for the questions that it asked."""
    return from_subtasks(benchmark, {p.name: Measured(p.raw, p.questions, p.stderr) for p in score.subtasks})


def shortened(benchmark: ScoreScale, score: Score, whole_sizes: Mapping[str, int | None]) -> Score:
    """Return the score of a run that asked only some questions, with a worst-case interval.

    A limit takes the first questions, and a task may be sorted by subject or difficulty. So the interval runs from all
    other answers being wrong to all being right, plus the sampling error of a full run. The standard error is made
    large enough to reach both ends. If the question counts are unknown, there is no interval.
    """
    counts = [(part, part.questions, whole_sizes[part.name]) for part in score.subtasks]
    known = [(part, min(1.0, asked / size), size) for part, asked, size in counts if asked and size]
    if score.normalized is None or not known or len(known) < len(counts):
        return replace(score, limited=True, stderr=None, low=None, high=None)

    def if_the_rest_score(value: float) -> Score:
        return from_subtasks(
            benchmark, {p.name: Measured(seen * p.raw + (1 - seen) * value, size) for p, seen, size in known}
        )

    worst, best = sorted(map(if_the_rest_score, (benchmark.min, benchmark.max)), key=lambda end: end.normalized or 0)
    if worst.low is None or best.high is None:
        return replace(score, limited=True, stderr=None, low=None, high=None)
    low, high = min(worst.low, score.normalized), max(best.high, score.normalized)
    stderr = max(score.normalized - low, high - score.normalized) / Z95
    return replace(score, limited=True, stderr=stderr, low=low, high=high)


def from_figure(benchmark: ScoreScale, figure: ReportedScore) -> Score:
    """Return the Score for a reported result on a whole benchmark. A reported normalized value is kept."""
    raw, normalized, provenance = figure.raw, figure.normalized, figure.provenance
    floor, perfect = benchmark.mean_floor, benchmark.perfect
    if benchmark.unbounded:
        return _as_it_is(raw, figure.stderr, provenance)
    if normalized is None:
        if raw is None or (benchmark.normalize == "subtasks" and benchmark.subtasks and not benchmark.is_raw):
            return Score(raw, None, provenance, comparable=False)
        normalized = norm(raw, floor, perfect)
    if figure.low is not None and figure.high is not None:
        ends = sorted(min(100.0, norm(bound, floor, perfect)) for bound in (figure.low, figure.high))
        return Score(raw, normalized, provenance, (ends[1] - ends[0]) / (2 * Z95), ends[0], ends[1])
    stderr = None if figure.stderr is None else figure.stderr * slope(benchmark)
    approximate = False
    if stderr is None and has_known_size(benchmark):
        stderr = math.sqrt(figure_variance(benchmark, implied_raw(benchmark, normalized) if raw is None else raw))
        approximate = bool(benchmark.subtasks)
    low, high = interval(normalized, stderr)
    return Score(raw, normalized, provenance, stderr, low, high, approximate=approximate)


def implied_raw(benchmark: ScoreScale, normalized: Values) -> Values:
    return benchmark.mean_floor + normalized / 100 * (benchmark.perfect - benchmark.mean_floor)


def has_known_size(benchmark: ScoreScale) -> bool:
    """Return whether the suite says enough for `figure_variance`."""
    return bool(_variance_terms(benchmark))


def figure_variance(benchmark: ScoreScale, raw: Values) -> Values:
    """Return the variance of a normalized score from its raw mean, assuming that every subtask scored that mean."""
    return reduce(add, (weight * variance(raw, n) for n, weight in _variance_terms(benchmark)))


def unclamped_difference(benchmark: ScoreScale, a: Score, b: Score) -> float:
    """Return A minus B in normalized points, as if a score below random guessing were negative and not 0."""
    shown, sign = (a.normalized or 0) - (b.normalized or 0), -1 if benchmark.lower_is_better else 1
    is_clamped = any(score.normalized == 0 or any(part.clamped for part in score.subtasks) for score in (a, b))
    if not is_clamped or a.raw is None or b.raw is None:
        return shown
    if a.subtasks and b.subtasks:
        ours, theirs = (
            math.fsum(p.share * slope(benchmark, p.name) * (p.raw - p.baseline) for p in score.subtasks)
            for score in (a, b)
        )
        return sign * (ours - theirs)
    # Only the raw means are known. Scale their difference by the smallest slope of any subtask, and use it if it is
    # larger than the difference shown.
    return max(shown, sign * min(slope(benchmark, part) for part in benchmark.parts) * (a.raw - b.raw), key=abs)


def average(scores: Mapping[str, Score], weights: Mapping[str, float]) -> Average:
    """Return the weighted mean. It is empty unless every weighted benchmark has a comparable score."""
    total = sum(weights.values())
    used = [(weight / total, scores.get(key)) for key, weight in weights.items() if weight]
    known = [(share, s) for share, s in used if s and s.comparable]
    if not used or len(known) < len(used):
        return Average()
    value = min(100.0, math.fsum(share * (score.normalized or 0) for share, score in known))
    stderr = combine((share, score.stderr) for share, score in known)
    if stderr is not None and any(score.limited and not score.sampled for _, score in known):
        # The biases of shortened runs need not cancel out, so the ends of their intervals are averaged directly.
        low = math.fsum(share * (score.low or 0) for share, score in known)
        return Average(value, stderr, low, math.fsum(share * (score.high or 0) for share, score in known))
    if stderr is not None and any(score.sampled for _, score in known):
        margins = (max((s.high or 0) - (s.normalized or 0), (s.normalized or 0) - (s.low or 0)) for _, s in known)
        of_the_estimate = combine((share, margin / Z95) for (share, _), margin in zip(known, margins, strict=True))
        return Average(value, stderr, *interval(value, of_the_estimate))
    return Average(value, stderr, *interval(value, stderr))


def _unbounded(benchmark: ScoreScale, measured: Mapping[str, Measured]) -> Score:
    by_part = shares(benchmark, {name: m.questions for name, m in measured.items()})
    raw = math.fsum(share * measured[name].raw for name, share in by_part.items())
    return _as_it_is(raw, combine((share, measured[name].stderr) for name, share in by_part.items()), RUN)


def _as_it_is(raw: float | None, stderr: float | None, provenance: Provenance) -> Score:
    if raw is None or stderr is None:
        return Score(raw, None, provenance, comparable=raw is not None)
    return Score(raw, None, provenance, stderr, raw - Z95 * stderr, raw + Z95 * stderr)


def _stderr(benchmark: ScoreScale, measured: Measured) -> float | None:
    if benchmark.is_fraction and measured.questions:
        return math.sqrt(variance(measured.raw, measured.questions))
    return measured.stderr


@lru_cache(maxsize=256)
def _variance_terms(benchmark: ScoreScale) -> tuple[tuple[float, float], ...]:
    """Return (n, sum of squared weights) for each subtask size n, which is all that `figure_variance` needs."""
    sizes = {name: part.questions for name, part in benchmark.parts.items() if part.questions}
    if not benchmark.is_fraction or len(sizes) < len(benchmark.parts):
        return ()
    if benchmark.nested:
        return ((effective_size(sizes.values()), slope(benchmark) ** 2),)
    terms: dict[float, float] = defaultdict(float)
    for name, share in shares(benchmark, sizes).items():
        terms[sizes[name]] += (share * slope(benchmark, name)) ** 2
    return tuple(terms.items())
