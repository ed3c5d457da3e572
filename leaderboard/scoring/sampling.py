"""The fixed sample of a suite's questions that a short run asks, and the score that it estimates."""

import heapq
import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, zip_longest

from msgspec.structs import replace

from leaderboard.scoring.normalize import Part, Score, shares, slope
from leaderboard.scoring.uncertainty import interval, variance
from leaderboard.suites import Benchmark, Suite
from leaderboard.text import digest

SEED = 0
"""Do not change this: new samples could no longer be paired with stored ones."""
_LEAST = 2
"""The fewest questions per subtask, since a variance needs two."""


def can_draw(benchmark: Benchmark) -> bool:
    return not benchmark.limit and all(part.questions for part in benchmark.parts.values())


def allot(suite: Suite, questions: int) -> dict[tuple[str, str], int]:
    """Return how many questions to ask from each subtask. A larger total never gives any subtask fewer.

    Each question goes where it reduces the average's error most. This does not depend on the model, so all models get
    the same sample.
    """
    benchmarks = [b for b in suite.benchmarks.values() if b.harness_tasks and can_draw(b)]
    lightest = min((b.weight for b in benchmarks if b.weight), default=1)
    sizes, reach = {}, {}
    for b in benchmarks:
        own = {part: subtask.questions or 0 for part, subtask in b.parts.items()}
        for part, share in shares(b, own).items():
            sizes[b.key, part] = own[part]
            points = 100 if b.unbounded else slope(b, part) * (b.max - b.min)
            reach[b.key, part] = (b.weight or lightest / 2) * share * points * math.sqrt(b.typical * (1 - b.typical))
    counts = {key: min(_LEAST, size) for key, size in sizes.items()}

    def gain(key: tuple[str, str]) -> tuple[float, tuple[str, str]]:
        return -reach[key] / math.sqrt(counts[key] * (counts[key] + 1)), key

    waiting = sorted(gain(key) for key in counts if counts[key] < sizes[key])
    for _ in range(min(questions, sum(sizes.values())) - sum(counts.values())):
        key = heapq.heappop(waiting)[1]
        counts[key] += 1
        if counts[key] < sizes[key]:
            heapq.heappush(waiting, gain(key))
    return counts


def drawn(task: str, size: int, count: int, seed: int = SEED) -> list[int]:
    """Return the positions of a task's first `count` questions in the sample. lm-eval needs them ascending."""
    return sorted(_order(task, size, seed)[:count])


@lru_cache(maxsize=256)
def _order(task: str, size: int, seed: int) -> list[int]:
    """Return a random order of the questions in which every prefix is spread evenly over the task.

    This matters because a task may be sorted by subject.
    """

    def shuffled(start: int, stop: int) -> list[int]:
        if stop - start < 2:
            return list(range(start, stop))
        coins = int(digest(f"{seed} {task} {start} {stop}", 2), 16)  # the same in every version of Python
        middle = (start + stop + (coins & 1)) // 2
        halves = (shuffled(start, middle), shuffled(middle, stop))[:: 1 if coins & 2 else -1]
        return [at for at in chain.from_iterable(zip_longest(*halves)) if at is not None]

    return shuffled(0, size)


def estimated(benchmark: Benchmark, score: Score, sizes: dict[str, int | None]) -> Score:
    """Return an estimate of the full run's score from a sample. `sizes` has each subtask's number of questions.

    A small sample often falls below random guessing by chance, so clamping each subtask at 0 would bias the score
    upwards. The clamp is therefore scaled by the square root of the share of questions asked.

    The interval is for the full run's score. `stderr` remains the larger error, for comparisons with other models.
    """
    score = replace(score, limited=True, sampled=True)
    if score.normalized is None or score.stderr is None or not benchmark.is_fraction:
        return score
    seen = {p.name: min(1.0, (p.questions or 1) / (sizes[p.name] or 1)) for p in score.subtasks}
    weights = shares(benchmark, sizes)
    parts = tuple(replace(part, share=weights[part.name]) for part in score.subtasks)
    sign = -1 if benchmark.lower_is_better else 1
    points = {p.name: sign * slope(benchmark, p.name) * (p.raw - p.baseline) for p in parts}
    clamped = sum(p.share * -points[p.name] * math.sqrt(seen[p.name]) for p in parts if p.clamped)
    value = min(100.0, max(0.0, sum(p.share * points[p.name] for p in parts) + clamped))
    variances = ((p.share * slope(benchmark, p.name)) ** 2 * (1 - seen[p.name]) * _variance(p, parts) for p in parts)
    low, high = interval(value, math.sqrt(sum(variances)))
    raw = min(1.0, sum(part.share * part.raw for part in parts))
    return replace(score, raw=raw, normalized=value, low=low, high=high, subtasks=parts)


def _variance(part: Part, parts: Sequence[Part]) -> float:
    """Return the unbiased variance of a subtask's score.

    If there is only one question, or every subtask scored 0 or 1, use a smoothed variance so as not to claim certainty.
    """
    questions = part.questions or 1
    if questions < _LEAST or all(other.raw in (0, 1) for other in parts):
        return variance(part.raw, questions)
    return part.raw * (1 - part.raw) / (questions - 1)
