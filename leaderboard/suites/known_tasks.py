"""Facts about lm-eval's well-known tasks, from data/tasks.toml."""

import tomllib
from fnmatch import fnmatchcase
from functools import cache, lru_cache

import msgspec

from leaderboard.environment import shipped

FILE = "data/tasks.toml"


class KnownTask(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One line of the file, which explains each field."""

    label: str = ""
    metric: str = ""
    filter: str = ""
    choices: int | None = None
    questions: int | None = None
    max: float | None = None
    averaged: bool = True


class _Facts(msgspec.Struct):
    tasks: dict[str, KnownTask]
    datasets: dict[str, list[str]]


@lru_cache(maxsize=4096)
def known_task(name: str) -> KnownTask:
    """Return what is known about a task. For an unknown task, every field has its default."""
    tasks = facts().tasks
    if name in tasks:
        return tasks[name]
    for pattern in _patterns():
        if fnmatchcase(name, pattern):
            return tasks[pattern]
    return KnownTask()


def current_dataset(name: str) -> str:
    """Return the name that lm-eval now uses for a dataset, such as `openai/gsm8k` for `gsm8k`."""
    for current, earlier in facts().datasets.items():
        if name in earlier:
            return current
    return name


@cache
def facts() -> _Facts:
    return msgspec.convert(tomllib.loads(shipped(FILE).read_text(encoding="utf-8")), _Facts)


@cache
def _patterns() -> list[str]:
    return [name for name in facts().tasks if "*" in name or "?" in name]
