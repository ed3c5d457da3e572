"""Which of a run's tasks and figures belong to which benchmark."""

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from leaderboard.records import TOOLS, ReportedScore, Run, Task, qualified
from leaderboard.suites import Benchmark, Suite
from leaderboard.text import slug


class Contents:
    """An index of a run's tasks, for looking them up by the names that a suite uses."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._tasks: dict[str, list[Task]] = defaultdict(list)
        for task in run.tasks:
            self._tasks[slug(qualified(task.tool, task.name))].append(task)
            if task.group and not task.tool:
                self._tasks[slug(f"{task.group}_{task.name}")].append(task)

    def tasks(self, suite: Suite, benchmark: Benchmark) -> dict[str, Task]:
        """The task for each part of the benchmark that the run has, with its metrics under the suite's names."""
        by_part = {}
        for part, names in benchmark.task_names.items() if self._tasks else ():
            if task := self._best(suite, benchmark, names):
                by_part[part] = _with_count(_translated(task, benchmark), benchmark.parts[part].questions)
        return by_part

    def has_only_total(self, suite: Suite, benchmark: Benchmark) -> bool:
        """Return whether the run has lm-eval's total for the benchmark, but none of its subtasks."""
        subtasks = (name for names in benchmark.task_names.values() for name in names)
        return bool(
            benchmark.run
            and self._best(suite, benchmark, [slug(benchmark.run)])
            and not any(name in self._tasks for name in subtasks)
        )

    def figure(self, benchmark: Benchmark) -> ReportedScore | None:
        figures = (self.run.figures[name] for name in benchmark.figure_names if name in self.run.figures)
        return next((figure for figure in figures if benchmark.takes(figure.shots)), None)

    def held_for(self, suite: Suite, benchmark: Benchmark) -> set[tuple[str, int | None]]:
        """Return the name and shots of each task or table column of the run that belongs to a benchmark."""
        tasks = {(task.name, task.shots) for task in self.tasks(suite, benchmark).values()}
        return tasks | {(title, None) for title in benchmark.figure_names if title in self.run.figures}

    def other_shots(self, benchmark: Benchmark) -> set[int | None]:
        """Return the shots at which the run has the benchmark's tasks or its figure. None stands for unstated."""
        tasks = (
            task for names in benchmark.task_names.values() for name in names for task in self._tasks.get(name, ())
        )
        figures = (self.run.figures[name] for name in benchmark.figure_names if name in self.run.figures)
        return {task.shots for task in tasks} | {figure.shots for figure in figures}

    def look_alikes(self, benchmark: Benchmark) -> list[str]:
        return [task.name for task in self.run.tasks if not task.tool and benchmark.resembles(task.name)]

    def fits(self, suite: Suite) -> bool:
        return any(
            self.figure(b) or self.tasks(suite, b) or self.has_only_total(suite, b) for b in suite.benchmarks.values()
        )

    def _best(self, suite: Suite, benchmark: Benchmark, names: Sequence[str]) -> Task | None:
        # A HELM run that was converted to Every Eval Ever has lost its `method=`.
        names = [*names, *(re.sub(r"_method_.*?(?=_split_|$)", "", name) for name in names if name.startswith("helm_"))]
        candidates = [task for name in names for task in self._tasks.get(name, ())]
        right = [task for task in candidates if task.shots == benchmark.shots]
        if right or suite.other_shots == "warn" or benchmark.shots is None:
            return next(iter(right or candidates), None)
        # A task with unknown shots is accepted only if no other benchmark uses the same task at other shots.
        unknown = next((task for task in candidates if task.shots is None and benchmark.takes(None)), None)
        twins = (b for b in suite.benchmarks.values() if b.task_names == benchmark.task_names)
        if unknown and any(b.shots != benchmark.shots for b in twins):
            return None
        return unknown


def holdings(run: Run) -> list[str]:
    """Return the names of a run's tasks and scores, to explain why it fits no benchmark."""
    tasks = [(_owned(task), task.shots) for task in run.tasks if not task.total]
    figures = [(name, figure.shots) for name, figure in run.figures.items()]
    return [name if shots is None else f"{name} ({shots}-shot)" for name, shots in (*tasks, *figures)]


def _owned(task: Task) -> str:
    return f"{TOOLS[task.tool].label}'s {task.name}" if task.tool in TOOLS else task.name


def _translated(task: Task, benchmark: Benchmark) -> Task:
    """Return another tool's task with its metrics renamed to the benchmark's names."""
    if task.tool not in benchmark.tools:
        return task
    metrics: dict[str, float | None] = {}
    for ours, theirs in zip(benchmark.metric_keys, benchmark.tools[task.tool].metric_keys, strict=True):
        key = next((key for key in theirs if key in task.metrics), None)
        if key is None:
            return replace(task, metrics={qualified(task.tool, name): value for name, value in task.metrics.items()})
        metrics[ours[0].lower()] = task.metrics[key]
        metrics[ours[0].lower().replace(",", "_stderr,", 1)] = task.stderr(key)
    if benchmark.task:  # the suite's version, prompt, dataset and split describe lm-eval's task only
        return replace(task, metrics=metrics, version=None, prompt=None, dataset=None, split=None)
    return replace(task, metrics=metrics)


def _with_count(task: Task, questions: int | None) -> Task:
    """Return the task with its question count filled in, for tools that report only how many answers they marked.

    A multiple of `questions` is taken to be the full set, asked several times.
    """
    if task.original is not None or not task.effective or not questions:
        return task
    if task.effective < questions:
        return replace(task, original=questions, limited=True)
    size = task.effective if task.effective % questions else questions
    return replace(task, original=size, effective=size)
