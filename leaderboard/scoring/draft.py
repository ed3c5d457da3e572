"""Drafting a suite file from the tasks of some runs."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable

from leaderboard.errors import LeaderboardError
from leaderboard.records import Run, Task
from leaderboard.scoring.uncertainty import implied_size
from leaderboard.suites import RESERVED, Suites
from leaderboard.text import slug

_PREFERRED = ("acc_norm", "acc", "exact_match", "prompt_level_strict_acc", "mc2", "pass@1", "f1")
_RENAMED_FILTER = ["strict-match", "get-answer"]
_LOWER_IS_BETTER = re.compile(r"perplexity|ppl|loss|bits_per_byte|^(mae|mse|rmse|wer|cer|ter|brier_score)$")
# Tasks whose files do not show their choices, because they come with each question.
_CHOICES = {"arc_challenge": 4, "arc_easy": 4, "hellaswag": 4, "openbookqa": 4, "sciq": 4, "winogrande": 2, "piqa": 2}


def draft(name: str, runs: Iterable[Run], known: Suites) -> str:
    """A benchmark for each task, or for each group of tasks that are measured alike."""
    tasks = [task for run in runs for task in run.tasks]
    groups = {task.group for task in tasks if task.group != task.name}
    members: dict[tuple[str, int | None], dict[str, Task]] = defaultdict(dict)
    for task in tasks:
        if _metric(task) and not task.total and task.name not in groups:
            shared = task.group and task.group != task.name and task.name.startswith(f"{task.group}_")
            members[task.group or "" if shared else task.name, task.shots][task.name] = task
    if not members:
        raise LeaderboardError("These files hold no task with a finite value. Give an lm-eval results file.")
    choices = _CHOICES | {
        task: b.parts[part].choices or b.choices
        for suite in known.values()
        for b in suite.benchmarks.values()
        for part, names in b.task_names.items()
        for task in names
        if b.parts[part].choices or b.choices
    }
    lines = [f"name = {_toml(name)}"]
    keys: set[str] = set()
    for (title, shots), group in members.items():
        repeated = sum(other == title for other, _ in members) > 1
        key = re.sub(r"[^a-z0-9_]", "", slug(f"{title}_{shots}shot" if repeated else title))
        while not key[:1].isalpha() or key in RESERVED | keys or key.endswith("_raw"):
            key = f"task_{key}_score"
        keys.add(key)
        lines += _section(key, title, list(group.values()), choices)
    return "\n".join(lines) + "\n"


def _section(key: str, title: str, tasks: list[Task], known: dict[str, int | None]) -> list[str]:
    first = tasks[0]
    metric_key = _metric(first) or ""
    metric, _, filter_name = metric_key.partition(",")
    tasks = [task for task in tasks if metric_key in task.metrics]
    grouped = first.name != title
    values = [task.metrics[metric_key] or 0 for task in tasks]
    choices = {task.name: task.choices or known.get(slug(task.name)) for task in tasks}
    alike = len(set(choices.values())) == 1
    lines = ["", f"[benchmarks.{key}]", f"task = {_toml(f'{title}_{{}}' if grouped else title)}"]
    lines += [f"run = {_toml(title)}"] if grouped else []
    lines.append(f"metric = {_toml(metric)}")
    if filter_name in _RENAMED_FILTER:
        lines.append(f"filter = {json.dumps(_RENAMED_FILTER)}")
    elif filter_name != "none":
        lines.append(f"filter = {_toml(filter_name)}")
    lines += ["generative = true"] if metric == "exact_match" else []
    lines += [f"shots = {first.shots}"] if first.shots is not None else []
    if _LOWER_IS_BETTER.search(metric):
        lines.append("lower_is_better = true")
    if _LOWER_IS_BETTER.search(metric) or not 0 <= min(values) <= max(values) <= 1:
        lines.append("# A guess: set min and max to the bounds of this metric.")
        lines += [f"min = {min(0, 2 * min(values)):g}", f"max = {max(100, 10 * max(values)):g}"]
        choices, alike = dict.fromkeys(choices), True
    elif alike and choices[first.name]:
        lines.append(f"choices = {choices[first.name]}")
    elif alike:
        lines.append("# The baseline is 0. If this is multiple choice, add: choices = 4")
    else:
        lines.append('normalize = "subtasks"')
    if not grouped:
        return lines + ([f"questions = {size}"] if (size := _questions(first, metric_key)) else [])
    lines += ["", f"[benchmarks.{key}.subtasks]"]
    for task in tasks:
        fields = {"choices": None if alike else choices[task.name], "questions": _questions(task, metric_key)}
        inner = ", ".join(f"{name} = {value}" for name, value in fields.items() if value)
        lines.append(f"{_toml(task.name.removeprefix(f'{title}_'))} = {{ {inner} }}")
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


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
