"""Finding what lm-eval printed at the top level of a run: its tasks, and its groups with their totals."""

import math
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from leaderboard.readers.draft.metrics import leading_key
from leaderboard.records import Run, Task, qualified
from leaderboard.scoring import limits
from leaderboard.scoring.uncertainty import implied_size
from leaderboard.suites import Benchmark, Suites
from leaderboard.suites.benchmark import many
from leaderboard.suites.known_tasks import known_task
from leaderboard.text import slug

Pool = Literal["mean", "questions"]
_OVERALL = re.compile(r"all|leaderboard|.*[:_]average")
"""Rows that average a whole run, or that another harness adds to its subtasks."""


class Result(NamedTuple):
    """One run's result on one benchmark."""

    name: str
    parts: dict[str, Task]
    """Its tasks by subtask name. A task that stands alone has the name ''."""
    spellings: tuple[str, ...]
    """The names of its tasks, with {} in place of the subtask."""
    alias: str | None = None
    pool: Pool | None = None
    """The weighting that gives the file's total. None if both do, or if there is no total."""
    topic: str = ""
    like: Benchmark | None = None
    """The benchmark of an existing suite that has these subtasks."""

    @property
    def first(self) -> Task:
        return next(iter(self.parts.values()))

    @property
    def shots(self) -> int | None:
        stated = {task.shots for task in self.parts.values()}
        return stated.pop() if len(stated) == 1 else None


class SuiteTasks:
    """The tasks of existing suites. If several have a task, one with a random baseline is preferred."""

    def __init__(self, suites: Suites) -> None:
        benchmarks = [benchmark for suite in suites.values() for benchmark in suite.benchmarks.values()]
        self._by_name: dict[str, tuple[Benchmark, str]] = {}
        for benchmark in sorted(benchmarks, key=lambda benchmark: benchmark.mean_floor > 0):
            for part, names in benchmark.task_names.items():
                self._by_name |= dict.fromkeys(names, (benchmark, part))

    def find(self, task: Task) -> tuple[Benchmark, str] | tuple[None, Literal[""]]:
        """Return the benchmark that has a task, and the task's subtask name there."""
        return self._by_name.get(slug(qualified(task.tool, task.name)), (None, ""))

    def questions(self, task: Task) -> int | None:
        """Return the size of the whole task: as its file states it, as its error implies, or as it is known."""
        benchmark, part = self.find(task)
        usual = benchmark.parts[part].questions if benchmark else None
        if task.tool and task.effective and not (task.original or task.limited):
            return usual if usual and not task.effective % usual else task.effective  # a multiple means repeats
        if task.tool:
            return task.original or _implied_questions(task)
        return task.original or _implied_questions(task) or known_task(task.name).questions or usual


def top_level(run: Run, known: SuiteTasks, everywhere: set[str], topics: Container[str] = ()) -> list[Result]:
    """Return a run's results.

    `everywhere` has the slugs of the tasks in all runs that are drafted together. The groups in `topics` give their
    tasks, whatever their totals.
    """
    tasks = [limits.with_asked_count(task, known.questions(task)) for task in with_full_names(run.tasks, known)]
    results = _of_other_tools([task for task in tasks if task.tool])
    tree = _Tree([task for task in tasks if not task.tool], known, topics)
    results += _with_known_groups(list(tree.results()), known, everywhere)
    return [result for result in results if leading_key(result.first)]


def with_full_names(tasks: Sequence[Task], known: SuiteTasks) -> list[Task]:
    """Restore the names that a printed table shortens, as `anatomy` for `mmlu_anatomy`, and drop its subtotals."""
    restored = []
    for task in tasks:
        whole = replace(task, name=f"{task.group}_{task.name}")
        if task.printed and known.find(whole)[0]:
            restored.append(whole)
    groups = {task.group for task in restored}
    return [task for task in tasks if not (task.printed and task.group in groups - {task.name})] + restored


class _Tree:
    """One run's lm-eval rows, arranged by the groups that list them."""

    def __init__(self, tasks: list[Task], known: SuiteTasks, topics: Container[str]) -> None:
        self._known, self._topics = known, topics
        self._children: dict[str, list[Task]] = defaultdict(list)
        self._roots: list[Task] = []
        tasks = [task for task in tasks if not (task.total and _OVERALL.fullmatch(task.name))]
        tasks = [task for task in tasks if task.name != "leaderboard"]
        names = {task.name for task in tasks}
        for task in tasks:
            parent = task.listed_in or task.group
            if parent and parent != task.name and parent in names:
                self._children[parent].append(task)
            else:
                self._roots.append(task)

    def results(self) -> Iterator[Result]:
        for root in self._roots:
            yield from self._results_of(root, root.listed_in or "")

    def _results_of(self, row: Task, topic: str) -> Iterator[Result]:
        children = self._children.pop(row.name, None)
        if not children:
            yield _alone(row, topic)
            return
        leaves = self._leaves(children)
        key = None if (row.alias or row.name) in self._topics else leading_key(row)
        if key and all(leaf.metrics.get(key) is not None for leaf in leaves):
            if pools := self._pools_that_give(row, key, leaves):
                yield _group(row, leaves, pools[0] if len(pools) == 1 else None, topic)
                return
            # If all sizes are known and there is no inner group, lm-eval cannot have computed this total.
            is_flat = len(leaves) == len(children)
            if (row.total or row.printed) and not (is_flat and all(map(self._known.questions, leaves))):
                yield _total_alone(row, leaves, topic)
                return
        if not (row.total or row.printed or any(child.listed_in for child in children)):
            yield _alone(row, topic)  # only its name made it look like a group, as `mnli` beside `mnli_mismatched`
        else:
            topic = row.alias or row.name
        for child in children:
            yield from self._results_of(child, topic)

    def _leaves(self, rows: list[Task]) -> list[Task]:
        leaves, waiting, seen = [], rows[::-1], set()
        while waiting:
            row = waiting.pop()
            if row.name not in self._children:
                leaves.append(row)
            elif row.name not in seen:
                seen.add(row.name)
                waiting += self._children[row.name][::-1]
        return leaves

    def _pools_that_give(self, total: Task, key: str, leaves: list[Task]) -> list[Pool]:
        """Return the weightings of the subtasks that reproduce the file's total."""
        weightings: dict[Pool, list[int]] = {"mean": [1] * len(leaves)}
        if all(map(self._known.questions, leaves)):
            weightings["questions"] = [leaf.effective or self._known.questions(leaf) or 1 for leaf in leaves]
        pools = []
        for pool, weights in weightings.items():
            value = math.fsum(w * (leaf.metrics[key] or 0) for w, leaf in zip(weights, leaves, strict=True))
            if math.isclose(value / sum(weights), total.metrics[key] or 0, abs_tol=1e-4 if total.printed else 1e-9):
                pools.append(pool)
        return pools


def _alone(task: Task, topic: str = "") -> Result:
    return Result(task.name, {"": task}, (task.name,), task.alias, topic=topic)


def _group(total: Task, leaves: list[Task], pool: Pool | None, topic: str) -> Result:
    prefix = f"{total.name}_" if all(leaf.name.startswith(f"{total.name}_") for leaf in leaves) else ""
    parts = {leaf.name.removeprefix(prefix): leaf for leaf in leaves}
    return Result(total.name, parts, (f"{prefix}{{}}",), total.alias, pool, topic)


def _total_alone(total: Task, leaves: list[Task], topic: str) -> Result:
    """Return a group as one task, for a total that its subtasks do not give, such as a mean of other groups."""
    task = replace(total, shots=None, output_type=leaves[0].output_type)
    if len({leaf.choices or leaf.option_count for leaf in leaves}) == 1:
        task = replace(task, choices=leaves[0].choices, option_count=leaves[0].option_count)
    return _alone(task, topic)


def _with_known_groups(results: list[Result], known: SuiteTasks, everywhere: set[str]) -> list[Result]:
    """Join the tasks that an existing suite pools, such as MMLU's 57 subjects, where the file has no total for them."""
    kept: list[Result] = []
    joined: dict[tuple[Benchmark, int | None], Result] = {}
    for result in results:
        benchmark, part = known.find(result.first)
        if not (benchmark and part and _ran_whole(benchmark, everywhere)):
            kept.append(result)
        elif "" not in result.parts:
            kept.append(result._replace(like=benchmark) if result.parts.keys() == benchmark.parts.keys() else result)
        else:
            if (benchmark, result.shots) not in joined:
                name, spellings = benchmark.run or benchmark.key, many(benchmark.task)
                joined[benchmark, result.shots] = Result(name, {}, spellings, like=benchmark)
                kept.append(joined[benchmark, result.shots])
            joined[benchmark, result.shots].parts[part] = result.first
    totals = {result.name for result in joined.values()}
    return [result for result in kept if result.like or result.name not in totals]


def _ran_whole(benchmark: Benchmark, everywhere: set[str]) -> bool:
    return all(not everywhere.isdisjoint(names) for names in benchmark.task_names.values())


def _of_other_tools(tasks: list[Task]) -> list[Result]:
    """Return the results of other tools' tasks, whose readers state each task's group."""
    results: dict[tuple[str, int | None], Result] = {}
    for task in tasks:
        if task.total or not leading_key(task):
            continue
        prefix = task.name[: len(task.group) + 1] if task.group else ""
        name, spelling = (task.group or "", f"{prefix}{{}}") if prefix else (task.name, task.name)
        result = results.setdefault((name, task.shots), Result(name, {}, (spelling,)))
        result.parts[task.name[len(prefix) :] if prefix else ""] = task
    return list(results.values())


def _implied_questions(task: Task) -> int | None:
    key = leading_key(task)
    if task.limited or not key:
        return None
    value, stderr = task.metrics[key], task.stderr(key)
    if not (value and stderr and 1e-6 < stderr < 1):
        return None
    size = implied_size(value, stderr)
    return round(size) if size > 1 and abs(size - round(size)) < 1e-6 else None
