"""What makes two runs of a benchmark the same test: its tasks' definition, and how replies were generated."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from leaderboard.records import UNKNOWN_CODE, Task
from leaderboard.suites import Benchmark
from leaderboard.suites.benchmark import many
from leaderboard.suites.known_tasks import current_dataset
from leaderboard.text import digest, listing

GREEDY = "greedy decoding"
DEFAULT_BUDGET = 256
"""lm-eval's default limit on generated tokens, on every back end."""

_DECODING = ("temperature", "max_gen_toks")
"""The settings that `generation_changes` checks, if a suite has a token budget."""


class Definition(NamedTuple):
    """What defines a benchmark's tasks, combined over all of them. A field is None if the results omit it."""

    version: str | None = None
    prompt: str | None = None
    dataset: str | None = None
    split: str | None = None
    context: str | None = None
    """The context length, for a perplexity over windows of that length."""
    config: dict[str, str] | None = None
    """Digests of the other settings that can change a score."""


def definition(benchmark: Benchmark, tasks: Mapping[str, Task]) -> Definition:
    def common(values: list[str | None]) -> str | None:
        return "+".join(sorted(set(filter(None, values)))) or None

    prompts = [tasks[part].prompt or "" for part in benchmark.parts if part in tasks]
    is_whole = len(prompts) == len(benchmark.parts) and all(prompts)
    return Definition(
        common([task.version for task in tasks.values()]),
        None if not is_whole else prompts[0] if len(prompts) == 1 else digest(" ".join(prompts), 6),
        common([task.dataset for task in tasks.values()]),
        common([task.split for task in tasks.values()]),
        common([str(task.context or "") for task in tasks.values()]),
        _config(benchmark, tasks),
    )


def _config(benchmark: Benchmark, tasks: Mapping[str, Task]) -> dict[str, str] | None:
    """Return one digest for each setting over all subtasks. None unless every subtask has a config."""
    configs = []
    for part in benchmark.parts:
        task = tasks.get(part)
        if not task or task.config is None:
            return None
        tokens = budget(task.generation) or DEFAULT_BUDGET
        decoded = {"temperature": sampling(task), "max_gen_toks": str(tokens) if tokens != DEFAULT_BUDGET else None}
        configs.append(task.config | {name: digest(value, 6) for name, value in decoded.items() if value})
    combined = {}
    for name in sorted({name for config in configs for name in config}):
        values = [config.get(name, "") for config in configs]
        if UNKNOWN_CODE in values:
            combined[name] = UNKNOWN_CODE
        else:
            combined[name] = values[0] if len(set(values)) == 1 else digest(" ".join(values), 6)
    return combined


def changed_settings(benchmark: Benchmark, ours: Definition, theirs: Definition | None = None) -> list[str]:
    """Return the settings in which a config differs from the nearest one that the suite accepts, or from `theirs`."""
    accepted: Sequence[dict[str, str]] = benchmark.config
    if theirs and theirs.config not in accepted:
        accepted = [] if theirs.config is None else [theirs.config]
    if ours.config is None or not accepted or ours.config in accepted:
        return []
    nearest = min((_differing(ours.config, config) for config in accepted), key=len)
    is_decoding_checked = theirs or benchmark.max_gen_toks
    return [name for name in nearest if not (is_decoding_checked and name in _DECODING)]


def _differing(ours: Mapping[str, str], theirs: Mapping[str, str]) -> list[str]:
    names = []
    for name in sorted(ours.keys() | theirs.keys()):
        values = {ours.get(name), theirs.get(name)}
        if len(values) > 1 and (None in values or UNKNOWN_CODE not in values):
            names.append(name)
    return names


def changes(benchmark: Benchmark, ours: Definition, theirs: Definition | None = None) -> dict[str, str]:
    """Return a description of each field in which a definition differs from the suite's, or from `theirs`."""
    differing = {}
    for field in ("version", "prompt", "dataset", "split", "context"):
        own = getattr(ours, field)
        if not own:
            continue
        wanted = getattr(benchmark, field) or ()
        accepted = many(str(wanted) if isinstance(wanted, int) else wanted)
        if theirs and (other := getattr(theirs, field)) not in accepted:
            accepted = (other,) if other else ()
        if accepted and not any(_is_same(field, own, other) for other in accepted):
            differing[field] = _difference_in_words(field, own, accepted)
    if settings := changed_settings(benchmark, ours, theirs):
        differing["config"] = f"another {listing(settings, 8)}"
    return differing


def _is_same(field: str, ours: str, theirs: str) -> bool:
    if field == "split":  # subtasks can each have a split, as MuSR's do, and a partial run has only some of them
        return set(ours.split("+")) <= set(theirs.split("+"))
    if field == "dataset":
        return set(map(current_dataset, ours.split("+"))) == set(map(current_dataset, theirs.split("+")))
    return ours == theirs


def _difference_in_words(field: str, ours: str, accepted: tuple[str, ...]) -> str:
    if field == "prompt":
        return "another prompt"
    if field == "context":
        lengths = [f"{int(length):,}" if length.isdecimal() else length for length in (ours, *accepted)]
        return f"max_length {lengths[0]}, not {' or '.join(lengths[1:])}"
    return f"{field} {ours}, not {' or '.join(accepted)}"


def budget(generation: Mapping[str, str]) -> int | None:
    """Return the most tokens that a reply may have, if the generation settings say."""
    given = generation.get("max_gen_toks") or generation.get("max_new_tokens") or generation.get("max_tokens") or ""
    return int(given) if given.isdecimal() else None


def sampling(task: Task) -> str | None:
    """Return a description of the task's sampling, or None for greedy decoding."""
    temperature = task.generation.get("temperature", "")
    if temperature.strip("0."):
        return f"sampling at temperature {temperature}"
    return "sampling" if not temperature and task.generation.get("do_sample", "").lower() == "true" else None


def decoding(tasks: Iterable[Task]) -> str:
    """Return a description of how replies were decoded, or "" if the results do not say."""
    return listing(sorted({sampling(task) or GREEDY for task in tasks if task.generation}))


def generation_changes(benchmark: Benchmark, tasks: Mapping[str, Task]) -> str:
    """Return a description of how generation differed from the suite's. It is "" if the suite sets no token budget."""
    if benchmark.max_gen_toks is None:
        return ""
    budgets = {budget(task.generation) for task in tasks.values()} - {None, benchmark.max_gen_toks}
    words = {*filter(None, map(sampling, tasks.values())), *(f"up to {tokens:,} tokens" for tokens in budgets)}
    return listing(sorted(words))
