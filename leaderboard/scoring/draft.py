"""Drafting a suite file from the tasks of some runs."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from leaderboard.errors import LeaderboardError
from leaderboard.records import Run, Task
from leaderboard.scoring.uncertainty import implied_size
from leaderboard.suites import RESERVED, Benchmark, Suites, many
from leaderboard.text import slug

_PREFERRED = ("acc_norm", "acc", "exact_match", "prompt_level_strict_acc", "mc2", "pass@1", "f1")
_RENAMED_FILTER = ["strict-match", "get-answer"]
_LOWER_IS_BETTER = re.compile(r"perplexity|ppl|loss|bits_per_byte|^(mae|mse|rmse|wer|cer|ter|brier_score)$")
# Tasks whose files do not show their choices, because they come with each question.
_CHOICES = {"arc_challenge": 4, "arc_easy": 4, "hellaswag": 4, "openbookqa": 4, "sciq": 4, "winogrande": 2, "piqa": 2}

_Known = dict[str, tuple[Benchmark, str]]
"""By a task's slug: the benchmark of an existing suite that has it, and as which subtask."""


class _Family(NamedTuple):
    """The tasks that make one benchmark."""

    title: str
    spellings: tuple[str, ...]
    """Of the task's name, with {} for a subtask's."""
    label: str = ""
    like: Benchmark | None = None
    """The existing benchmark that these are subtasks of."""


def draft(name: str, runs: Iterable[Run], suites: Suites) -> str:
    """A benchmark for each task, or for each group of tasks that are measured alike."""
    tasks = [task for run in runs for task in run.tasks]
    known = _known_tasks(suites)
    totals = {task.group for task in tasks if task.group != task.name} | {"leaderboard"}
    totals |= {benchmark.run for benchmark, part in known.values() if part}
    members: dict[tuple[_Family, int | None], dict[str, Task]] = defaultdict(dict)
    for task in tasks:
        if _metric(task) and not task.total and task.name not in totals:
            family, part = _family(task, known)
            members[family, task.shots].setdefault(part, replace(task, choices=task.choices or _choices(task, known)))
    # A run that does not state its shots is scored on the benchmark of one that does.
    stated = Counter(family for family, shots in members if shots is not None)
    members = {
        (family, shots): parts for (family, shots), parts in members.items() if shots is not None or not stated[family]
    }
    if not members:
        raise LeaderboardError("These files hold no task with a finite value. Give an lm-eval results file.")
    lines = [f"name = {_toml(name)}"]
    keys: set[str] = set()
    for (family, shots), parts in members.items():
        repeated = stated[family] > 1
        key = re.sub(r"[^a-z0-9_]", "", slug(f"{family.title}_{shots}shot" if repeated else family.title))
        while not key[:1].isalpha() or key in RESERVED | keys or key.endswith("_raw"):
            key = f"task_{key}_score"
        keys.add(key)
        label = f"{family.label} {shots}-shot" if family.label and repeated else family.label
        lines += _section(key, family._replace(label=label), parts)
    return "\n".join(lines) + "\n"


def _known_tasks(suites: Suites) -> _Known:
    """A benchmark that states its choices goes before one that does not."""
    benchmarks = sorted(
        (b for suite in suites.values() for b in suite.benchmarks.values()), key=lambda b: b.mean_floor > 0
    )
    return {task: (b, part) for b in benchmarks for part, names in b.task_names.items() for task in names}


def _family(task: Task, known: _Known) -> tuple[_Family, str]:
    """With the task's name within it, which is empty for a family of one."""
    benchmark, part = known.get(slug(task.name), (None, ""))
    label = re.sub(r" \d+-shot$", "", benchmark.label) if benchmark else ""
    if benchmark and part:
        return _Family(benchmark.run or benchmark.key, many(benchmark.task), label, benchmark), part
    if task.group and task.name.startswith(f"{task.group}_"):
        return _Family(task.group, (f"{task.group}_{{}}",)), task.name.removeprefix(f"{task.group}_")
    return _Family(task.name, (task.name,), label), ""


def _choices(task: Task, known: _Known) -> int | None:
    benchmark, part = known.get(slug(task.name), (None, ""))
    return (benchmark and (benchmark.parts[part].choices or benchmark.choices)) or _CHOICES.get(slug(task.name))


def _section(key: str, family: _Family, parts: dict[str, Task]) -> list[str]:
    first = next(iter(parts.values()))
    usual = family.like.metric_keys[0] if family.like else ()
    metric_key = next((key for key in usual if first.metrics.get(key) is not None), _metric(first) or "")
    metric, _, filter_name = metric_key.partition(",")
    parts = {part: task for part, task in parts.items() if metric_key in task.metrics}
    grouped = "" not in parts
    values = [task.metrics[metric_key] or 0 for task in parts.values()]
    sizes = {part: _questions(task, metric_key) for part, task in parts.items()}
    alike = len({task.choices for task in parts.values()}) == 1
    lines = ["", f"[benchmarks.{key}]"]
    lines += [f"label = {_toml(family.label)}"] if family.label else []
    lines.append(f"task = {_toml(family.spellings if len(family.spellings) > 1 else family.spellings[0])}")
    lines += [f"run = {_toml(family.title)}"] if grouped else []
    lines.append(f"metric = {_toml(metric)}")
    if filter_name != "none":
        lines.append(f"filter = {_toml(_RENAMED_FILTER if filter_name in _RENAMED_FILTER else filter_name)}")
    lines += ["generative = true"] if metric == "exact_match" else []
    lines += [f"shots = {first.shots}"] if first.shots is not None else []
    if family.like and all(sizes.values()):
        lines += ['pool = "questions"'] if family.like.pool == "questions" else []
        lines += ["nested = true"] if family.like.nested else []
    if _LOWER_IS_BETTER.search(metric):
        lines.append("lower_is_better = true")
    if _LOWER_IS_BETTER.search(metric) or not 0 <= min(values) <= max(values) <= 1:
        lines.append("# A guess: set min and max to the bounds of this metric.")
        lines += [f"min = {min(0, 2 * min(values)):g}", f"max = {max(100, 10 * max(values)):g}"]
        alike = True
    elif alike and first.choices:
        lines.append(f"choices = {first.choices}")
    elif alike:
        lines.append("# The baseline is 0. If this is multiple choice, add: choices = 4")
    else:
        lines.append('normalize = "subtasks"')
    if not grouped:
        return lines + ([f"questions = {sizes['']}"] if sizes[""] else [])
    lines += ["", f"[benchmarks.{key}.subtasks]"]
    for part, task in parts.items():
        fields = {"choices": None if alike else task.choices, "questions": sizes[part]}
        inner = ", ".join(f"{name} = {value}" for name, value in fields.items() if value)
        lines.append(f"{_toml(part)} = {{ {inner} }}")
    return lines


def _questions(task: Task, metric_key: str) -> int | None:
    """As stated; older files give it away by the standard error."""
    p, stderr = task.metrics[metric_key], task.stderr(metric_key)
    if task.original or task.limited or not p or not stderr or not 1e-6 < stderr < 1:
        return task.original
    n = implied_size(p, stderr)
    return round(n) if n > 1 and abs(n - round(n)) < 1e-6 else None


def _metric(task: Task) -> str | None:
    keys = [key for key, value in task.metrics.items() if value is not None and "_stderr," not in key]
    return next((key for name in _PREFERRED for key in keys if key.startswith(f"{name},")), next(iter(keys), None))


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
