"""Runs that asked only some of a benchmark's questions.

Runs with the same `--limit` answered the same questions, so they compare fairly with each other. Only beside a full run
is such a score biased.
"""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from leaderboard.records import Task, Tool
from leaderboard.scoring.normalize import Score
from leaderboard.suites import Benchmark


def is_a_sample(tasks: Collection[Task]) -> bool:
    return any(task.limited for task in tasks) and all(task.sampled or not task.limited for task in tasks)


def with_asked_count(task: Task, questions: int | None) -> Task:
    """Return the task with the number of questions that its limit asked, which older files do not give.

    A limit at or above the task's size leaves a full run.
    """
    if not task.limit:
        return task
    size = task.original or questions
    asked = task.effective or min(task.limit, size or task.limit)
    is_whole = bool(size and min(task.limit, asked) >= size)
    return replace(task, original=size, effective=asked, limited=not is_whole)


def limit_of(tasks: Collection[Task]) -> int | None:
    """Return how many first questions each task asked. None for a full run, a random sample or an unknown count."""
    limited = [task for task in tasks if task.limited]
    if not limited or any(task.sampled or task.failed or task.unscored for task in tasks):
        return None
    counts = [task.limit or task.effective for task in limited]
    return max(filter(None, counts)) if all(counts) else None


def has_suites_limit(benchmark: Benchmark, tasks: Mapping[str, Task]) -> bool:
    """Return whether the benchmark is only the first questions of its tasks, and the run asked exactly those."""
    if not benchmark.limit or limit_of(tasks.values()) != benchmark.limit:
        return False
    for part, task in tasks.items():
        size = task.original or benchmark.parts[part].questions or benchmark.limit
        if not task.printed and task.effective != min(benchmark.limit, size):
            return False
    return True


def shared_limit(a: Score, b: Score) -> int | None:
    """Return the limit of two scores that rest on the same first questions, else None."""
    same_counts = [part.questions for part in a.subtasks] == [part.questions for part in b.subtasks]
    return a.limit if a.limit == b.limit and same_counts else None


def first_questions(limit: int, benchmarks: Collection[Benchmark]) -> str:
    """Return words such as `the first 250 questions`."""
    each = " of each task" if any(benchmark.subtasks for benchmark in benchmarks) else ""
    return f"the first {limit:,} questions{each}" if limit > 1 else f"the first question{each}"


def explanation(benchmark: Benchmark, tasks: Mapping[str, Task], tool: Tool | None) -> str:
    """Return the message of the finding on a run that asked other questions than the benchmark's."""
    label = benchmark.label
    if is_a_sample(tasks.values()):
        asked, whole = _counts(tasks.values())
        return f"{label} is estimated from a random {asked:,} of its {whole:,} questions."
    asked, whole = _counts([task for task in tasks.values() if task.limited])
    about = "about " if any(task.printed and not task.limit for task in tasks.values()) else ""
    extent = f"on {about}{asked:,} of {whole:,} questions" if asked and whole else "with a limit"
    if benchmark.limit:
        extent = extent if any(task.limited for task in tasks.values()) else "on every question"
        return (
            f"{label} ran {extent}, where the other runs asked {first_questions(benchmark.limit, [benchmark])}. "
            f"Those are other questions, so it has no rank among them. Rerun with --limit {benchmark.limit}."
        )
    return (
        f"{label} ran {extent}, so beside full runs its score is biased as well as noisy, and any rank is "
        "provisional. A limit takes the first questions, which can all be of one subject. An interval therefore covers "
        f"whatever the other questions could give. {tool.without_limit if tool else 'Rerun without --limit.'}"
    )


def _counts(tasks: Collection[Task]) -> tuple[int, int]:
    return sum(task.effective or 0 for task in tasks), sum(task.original or 0 for task in tasks)
