"""The runs of a benchmark that `--formats` and `--repeats` ask for."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from msgspec.structs import replace

from leaderboard.features.evaluate.formats import FORMATS
from leaderboard.features.evaluate.task_files import Config, find_config
from leaderboard.harness.calls import Call
from leaderboard.records import Task
from leaderboard.scoring import conditions
from leaderboard.scoring.sets import STANDARD
from leaderboard.suites import Benchmark


class KnownName(NamedTuple):
    """What a name stands for in lm-eval: a task or group with its settings, or a tag with its tasks."""

    config: Config | None
    tagged: list[str]


def variations(call: Call, benchmark: Benchmark, formats: int, seeds: int) -> Iterator[tuple[str, Call]]:
    """Yield the name and call of each member except the standard one. A perplexity benchmark has only one format."""
    for name in list(FORMATS)[: 1 if benchmark.unbounded else formats]:
        prompt_format = FORMATS[name]
        formatted = replace(
            call, system=prompt_format.first_line, task_settings=prompt_format.task_settings(benchmark.generative)
        )
        if name != STANDARD:
            yield name, formatted
        for seed in range(2, seeds + 1):
            # transformers follows lm-eval's seed. vLLM and servers have their own.
            generation = {"seed": str(seed)} if call.backend != "hf" and is_sampling(call) else {}
            seeded = replace(formatted, seed=seed, generation={**call.generation, **generation})
            yield f"{name}, seed {seed}".removeprefix(f"{STANDARD}, "), seeded


def is_sampling(call: Call) -> bool:
    return bool(conditions.sampling(Task("", {}, generation=dict(call.generation))))


def depends_on_the_seed(call: Call, benchmark: Benchmark) -> bool:
    """Return whether the seed matters: replies are sampled, or the task picks its few-shot examples at random."""
    if benchmark.generative and is_sampling(call):
        return True
    configs = task_configs(call.tasks.split(","), call.include_path)
    is_sampled = any((config.get("generation_kwargs") or {}).get("do_sample") for config in configs)
    return (is_sampled and "do_sample" not in call.generation) or draws_examples(call)


def draws_examples(call: Call) -> bool:
    """Return whether any of the call's tasks draws its few-shot examples at random."""
    for config in task_configs(call.tasks.split(","), call.include_path):
        shots = config.get("num_fewshot") if call.shots is None or config.get("num_fewshot") == 0 else call.shots
        if shots and (config.get("fewshot_config") or {}).get("sampler", "default") != "first_n":
            return True
    return False


@cache
def task_index(include_path: str | None) -> dict[str, Any]:
    index: dict[str, Any] = import_module("lm_eval.tasks").TaskManager(include_path=include_path).task_index
    return index


def look_up(name: str, include_path: str | None) -> KnownName | None:
    """Return what lm-eval knows by this name. Its slow index is built only if the likely folders lack the name."""
    config = find_config(name, include_path)
    if config:
        return KnownName(config, [])
    entry = task_index(include_path).get(name)
    if not entry:
        return None
    return KnownName(entry.cfg, [] if entry.cfg else sorted(entry.tags))


def task_configs(members: list[Any], include_path: str | None) -> Iterator[Config]:
    """Yield the settings of these tasks, and of all tasks in these groups. A member is a name, or inline settings."""
    for member in members:
        config = member if isinstance(member, dict) else {"task": member}
        name = config["task"] if isinstance(config.get("task"), str) else config.get("group")
        known = look_up(name, include_path) if isinstance(name, str) else None
        inner = []
        if known:
            config = known.config or {}
            inner = known.tagged
        if isinstance(config.get("task"), list):
            inner = config["task"]
        if inner:
            yield from task_configs(inner, include_path)
        else:
            yield config
