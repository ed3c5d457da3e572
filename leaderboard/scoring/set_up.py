"""Findings on set-up mistakes that make a good model score low. Most concern models that think before answering."""

import re
from collections.abc import Iterator, Mapping

from leaderboard.records import Finding, Run, Task
from leaderboard.scoring import conditions
from leaderboard.suites import Benchmark

CUT_SHORT, NOT_STRIPPED, NO_BOS, STRICT_ZERO = "thinking-cut-short", "thinking-not-stripped", "no-bos", "strict-zero"
THINKING_BUDGET = 16_384
"""The token budget that our commands give a thinking model, unless the benchmark asks for more."""
THINK_END = "</think>"
_LEAST_TO_THINK = 4096


def findings(benchmark: Benchmark, run: Run, tasks: Mapping[str, Task]) -> Iterator[Finding]:
    if not tasks:
        return
    checks = {CUT_SHORT: _cut_short, NOT_STRIPPED: _not_stripped, NO_BOS: _no_bos, STRICT_ZERO: _strict_zero}
    for code, check in checks.items():
        if message := check(benchmark, run, list(tasks.values())):
            yield Finding(code, "warning", benchmark.key, message)


def _cut_short(benchmark: Benchmark, run: Run, tasks: list[Task]) -> str | None:
    """Return a message if the token budget was too small for reasoning.

    A benchmark with a large budget expects reasoning, so there lm-eval's default is too small for any model.
    """
    if not benchmark.generative:
        return None
    needed = benchmark.max_gen_toks or 0
    stated = [tokens for task in tasks if (tokens := conditions.budget(task.generation))]
    is_default = not stated and all(not (t.tool or t.printed) and (t.generation or t.prompt) for t in tasks)
    thinks = run.model.thinks or "think_end_token" in run.arguments
    if is_default and (thinks or needed >= _LEAST_TO_THINK):
        seen = f"lm-eval's default budget of {conditions.DEFAULT_BUDGET} tokens"
    elif thinks and stated and min(stated) < max(needed, _LEAST_TO_THINK):
        seen = f"a budget of {min(stated):,} tokens"
    else:
        return None
    enough = max(needed, THINKING_BUDGET)
    fix = f"Allow {enough:,} tokens" if tasks[0].tool else f"Rerun with --gen_kwargs max_gen_toks={enough}"
    return (
        f"{benchmark.label} ran with {seen}. A model that reasons first is then often cut off before it answers, "
        f"so the score is too low. {fix}."
    )


def _not_stripped(benchmark: Benchmark, run: Run, _: list[Task]) -> str | None:
    """Return a message if thinking was scored as part of the reply. Chat servers separate it, so they are exempt."""
    is_on = run.arguments.get("enable_thinking", "").lower() == "true"
    if not (benchmark.generative and is_on and run.backend in ("hf", "vllm")) or "think_end_token" in run.arguments:
        return None
    return (
        f"The model thought before it answered, and {benchmark.label} scored the thinking as part of the reply. "
        f"That can halve a score. Add think_end_token={THINK_END} to --model_args, or the model's own end mark."
    )


def _no_bos(benchmark: Benchmark, run: Run, _: list[Task]) -> str | None:
    """Return a message if Gemma ran without its BOS token.

    Its chat template adds the token, and lm-eval up to 0.4.9.1 added it regardless of the arguments.
    """
    model = run.model
    default = "false" if run.backend == "local-completions" else ""
    is_off = run.arguments.get("add_bos_token", default).lower() == "false"
    if not is_off or model.chat_template:
        return None
    is_gemma = any("gemma" in name.lower() for name in (*model.names, model.base_model or ""))
    is_forced = re.fullmatch(r"0\.4\.([2-8]|9|9\.1)", run.settings.get("harness", "")) and not default
    if not is_gemma or is_forced:
        return None
    return (
        f"Gemma needs its BOS token at the start of every prompt, and {benchmark.label} ran without it. That can "
        "bring a score down to random guessing. Set add_bos_token=True in --model_args."
    )


def _strict_zero(benchmark: Benchmark, _: Run, tasks: list[Task]) -> str | None:
    key = next((key for key in benchmark.metric_keys[0] if key.lower() in tasks[0].metrics), "")
    if not (flexible := [value for task in tasks if (value := only_flexible(task, key.lower()))]):
        return None
    return (
        f"{benchmark.label} is about 0 by strict-match, but {100 * sum(flexible) / len(flexible):.1f} by "
        "flexible-extract. The answers are there, though not in the form that strict-match asks for."
    )


def only_flexible(task: Task, key: str) -> float | None:
    """Return the task's flexible-extract score if its strict-match score, under `key`, is nearly 0 by comparison."""
    strict, flexible = task.metrics.get(key), task.metrics.get(key.replace(",strict-match", ",flexible-extract"))
    return flexible if strict is not None and flexible and flexible >= 0.1 and strict < flexible / 10 else None
