"""The values that a run's tasks give for a benchmark, and how many questions they rest on."""

from msgspec.structs import replace

from leaderboard.records import Task
from leaderboard.scoring import limits, sampling
from leaderboard.scoring.normalize import Measured, Score, from_subtasks, shares, shortened
from leaderboard.scoring.uncertainty import implied_size
from leaderboard.suites import Benchmark

_FEW_LOST = 0.05
"""A score is provisional if more than this share of its questions got no mark."""


def metric_keys(benchmark: Benchmark, task: Task) -> list[str] | None:
    """Return the task's key for each metric that the benchmark averages, or None if it lacks one."""
    keys = []
    for options in benchmark.metric_keys:
        present = [key.lower() for key in options if key.lower() in task.metrics]
        if not present:
            return None
        keys.append(present[0])
    return keys


def with_implied_count(benchmark: Benchmark, part: str, task: Task) -> Task:
    """Return the task with the question count that its standard error implies, since a printed table gives none.

    Four decimals determine the count only to a few percent, so it is used only if it is clearly too low or too high.
    """
    questions = benchmark.parts[part].questions
    if task.limit:
        return limits.with_asked_count(task, questions)
    keys = metric_keys(benchmark, task)
    if not (task.printed and questions and keys and benchmark.is_fraction):
        return task
    share_right = task.metrics[keys[0]]
    stderr = task.stderr(keys[0])
    if not (share_right and stderr and 0 < share_right < 1 and 0.001 < stderr < 1):
        return task
    implied = round(implied_size(share_right, stderr))
    if implied < 0.85 * questions:
        return replace(task, limited=True, original=questions, effective=implied)
    if implied > 2.5 * questions:
        return replace(task, original=implied, effective=implied)
    return task


def measure(benchmark: Benchmark, tasks: dict[str, Task]) -> dict[str, Measured]:
    """Return the raw value of each part whose task has all of the benchmark's metrics."""
    by_part = {}
    for part, task in tasks.items():
        measured = _measure_part(benchmark, part, task)
        if measured:
            by_part[part] = measured
    return by_part


def score_tasks(benchmark: Benchmark, tasks: dict[str, Task], measured: dict[str, Measured]) -> Score:
    """Return the benchmark's score. Every part must be measured."""
    score = _with_interval_for_questions_asked(benchmark, from_subtasks(benchmark, measured), tasks)
    if not benchmark.also:
        return score
    return replace(score, also=_other_metrics(benchmark, tasks, measured))


def lost_samples(task: Task) -> int:
    return (task.failed or 0) + (task.unscored or 0)


def _measure_part(benchmark: Benchmark, part: str, task: Task) -> Measured | None:
    keys = metric_keys(benchmark, task)
    if not keys:
        return None
    values = []
    for key in keys:
        value = task.metrics[key]
        if value is None:
            return None
        values.append(value)
    # A mean could hide a value that is out of range, so that value is passed on for the audit to report.
    out_of_range = [value for value in values if not benchmark.min <= value <= benchmark.max]
    raw = out_of_range[0] if out_of_range else sum(values) / len(values)
    stderr = task.stderr(keys[0])
    if stderr is not None and not 0 <= stderr <= benchmark.max - benchmark.min:
        stderr = None
    return Measured(raw, task.effective or benchmark.parts[part].questions, stderr)


def _with_interval_for_questions_asked(benchmark: Benchmark, score: Score, tasks: dict[str, Task]) -> Score:
    """Return the score with the interval that fits the questions asked: all, a sample, or the first ones."""
    score = replace(score, limit=limits.limit_of(tasks.values()))
    if limits.has_suites_limit(benchmark, tasks):
        return score
    if benchmark.limit:
        return replace(score, limited=True, stderr=None, low=None, high=None)
    sizes = {part: _full_size(benchmark, part, task) for part, task in tasks.items()}
    if limits.is_a_sample(tasks.values()):
        return sampling.estimated(benchmark, score, sizes)
    if any(_is_incomplete(task) for task in tasks.values()):
        return shortened(benchmark, score, sizes)
    return score


def _is_incomplete(task: Task) -> bool:
    return task.limited or lost_samples(task) > _FEW_LOST * (task.effective or 0)


def _full_size(benchmark: Benchmark, part: str, task: Task) -> int | None:
    """Return how many questions the task has, unless it is not known how many of them were asked."""
    if task.limited and not task.effective:
        return None
    return task.original or benchmark.parts[part].questions


def _other_metrics(benchmark: Benchmark, tasks: dict[str, Task], measured: dict[str, Measured]) -> dict[str, float]:
    weights = shares(benchmark, {part: value.questions for part, value in measured.items()})
    others = {}
    for name in benchmark.also:
        key = name.lower() if "," in name else f"{name.lower()},none"
        values = {part: task.metrics.get(key) for part, task in tasks.items()}
        if None not in values.values():
            others[name] = sum(weights[part] * (value or 0) for part, value in values.items())
    return others
