"""The audit's checks of a run's tasks against a benchmark. Each yields its findings, or nothing if all is well."""

from collections.abc import Collection, Iterator

from leaderboard.records import Finding, Level, Task, Tool
from leaderboard.scoring import conditions, limits
from leaderboard.scoring.matching import tool_of
from leaderboard.scoring.normalize import Measured, Score
from leaderboard.scoring.task_values import lost_samples, metric_keys
from leaderboard.suites import Benchmark, Suite
from leaderboard.text import count, listing

LEFT_OUT = "is left out of the average and the rank"
_SETTINGS_OF_THE_RUN = {
    *("system_instruction", "generation_kwargs", "temperature", "max_gen_toks"),
    *("process_docs", "process_results"),
}
"""Settings that people vary on purpose, and code that lm-eval edits between releases. They warn, and never block."""


def benchmark_finding(code: str, level: Level, benchmark: Benchmark, message: str) -> Finding:
    """Return a finding on a benchmark, with the suite's hint for this code after the message."""
    return Finding(code, level, benchmark.key, f"{message} {benchmark.hints.get(code, '')}".strip())


def unusable(benchmark: Benchmark, tasks: dict[str, Task], measured: dict[str, Measured]) -> Iterator[Finding]:
    """Yield the findings that leave the benchmark without a score."""
    tool = tool_of(tasks.values())
    wrong_metric = {}
    for part, task in tasks.items():
        if task.metrics and not metric_keys(benchmark, task):
            wrong_metric[part] = task
    if wrong_metric:
        yield _wrong_metric(benchmark, wrong_metric.values(), tool)
    missing = [part for part in benchmark.parts if part not in measured and part not in wrong_metric]
    if missing:
        yield _missing_subtasks(benchmark, missing, tool)
    outside = [value.raw for value in measured.values() if not benchmark.min <= value.raw <= benchmark.max]
    if outside:
        yield out_of_range(benchmark, outside)


def other_conditions(benchmark: Benchmark, tasks: dict[str, Task]) -> Iterator[Finding]:
    """Yield a finding for each way in which the tasks were not run as the suite asks."""
    tool = tool_of(tasks.values())
    yield from _check_question_set(benchmark, tasks, tool)
    yield from _check_limit(benchmark, tasks, tool)
    yield from _check_lost_samples(benchmark, tasks.values())
    yield from _check_shots(benchmark, tasks.values(), tool)
    yield from _check_generation(benchmark, tasks, tool)
    yield from _check_scorer(benchmark, tasks.values())


def task_changed(suite: Suite, benchmark: Benchmark, definition: conditions.Definition) -> Iterator[Finding]:
    """Yield a finding if the task differs from the suite's."""
    changed = conditions.changes(benchmark, definition)
    is_another_test = bool(changed) and _is_another_test(suite, benchmark, definition, changed.keys())
    if suite.published and not benchmark.config and "system_instruction" in (definition.config or ()):
        changed["config"] = "a system_instruction"
    if not changed:
        return
    level: Level = "warning"
    effect = "It may not be the same test"
    if is_another_test:
        level = "blocking"
        effect = f"That is another test, so it {LEFT_OUT}"
    message = f"{benchmark.label} ran with {listing(changed.values())}. {effect}. Rerun the suite's task, unchanged."
    yield benchmark_finding("task-changed", level, benchmark, message)


def zero_score(benchmark: Benchmark, score: Score, tool: Tool | None = None) -> Iterator[Finding]:
    if not benchmark.generative or score.raw != 0:
        return
    if score.sampled and benchmark.typical < 0.5:
        return
    where = "with --log_samples, and check --apply_chat_template and max_gen_toks"
    if tool:
        where = f"in {tool.label}'s log, and check the chat template and the token budget"
    message = (
        f"{benchmark.label} is exactly 0. That usually means that no answer could be extracted, and the score is "
        f"too low. Read a few replies {where}."
    )
    yield benchmark_finding("zero-generative-score", "warning", benchmark, message)


def out_of_range(benchmark: Benchmark, values: list[float]) -> Finding:
    fix = "Use the file as the tool wrote it."
    if benchmark.is_fraction and all(1 < value <= 100 for value in values):
        fix = "It looks like a percentage: divide by 100."
    message = (
        f"{benchmark.label} has the value {values[0]:g}, outside {benchmark.min:g} to {benchmark.max:g}, "
        f"so it {LEFT_OUT}. {fix}"
    )
    return benchmark_finding("out-of-range", "blocking", benchmark, message)


def other_shots(benchmark: Benchmark, shots: list[int], fix: str) -> Finding:
    ran = listing(f"{number}-shot" for number in shots)
    message = (
        f"{benchmark.label} ran {ran} where the board's ran {benchmark.shots}-shot, "
        f"which can move the score by several points. {fix}"
    )
    return benchmark_finding("fewshot-mismatch", "warning", benchmark, message)


def has_scorer(benchmark: Benchmark, task: Task) -> bool | None:
    """Return whether the task's answers were checked as the board's were, or None if that is not recorded."""
    scorer = benchmark.scorer
    if scorer is None or any(_metric_name(key) == scorer.metric for key in task.metrics):
        return True
    if task.scorer is None:
        return None
    return scorer.call in task.scorer


def _metric_name(key: str) -> str:
    return key.partition(",")[0]


def _wrong_metric(benchmark: Benchmark, tasks: Collection[Task], tool: Tool | None) -> Finding:
    seen = []
    for task in tasks:
        for key in task.metrics:
            if "_stderr," not in key and key not in seen:
                seen.append(key)
    used = listing(key.removesuffix(",none") for key in seen)
    wanted = listing(options[0].removesuffix(",none") for options in benchmark.metric_keys)
    if tool:
        fix = f"Rerun the unchanged task in {tool.label}, or correct its metric under `tools` in the suite."
    elif _metric_name(wanted) in map(_metric_name, seen):
        fix = "Rerun the unchanged task; or, if lm-eval has renamed the filter, add it to `filter` in the suite."
    elif benchmark.generative:
        fix = "Rerun the unchanged task."
    else:
        fix = "Rerun the unchanged task on a back end that gives log-probabilities (--model hf or vllm)."
    message = (
        f"{benchmark.label} was measured with {used}, where the board uses {wanted}. "
        f"The two do not compare, so it {LEFT_OUT}. {fix}"
    )
    return benchmark_finding("wrong-metric", "blocking", benchmark, message)


def _missing_subtasks(benchmark: Benchmark, missing: list[str], tool: Tool | None) -> Finding:
    which = ""
    if benchmark.subtasks:
        which = f" for {len(missing)} of its {len(benchmark.parts)} subtasks ({listing(missing, 24)})"
    fix = f"Run it whole in {tool.label}." if tool else f"Run it whole: --tasks {benchmark.harness_tasks}."
    message = f"{benchmark.label} has no value (absent or NaN){which}, so it {LEFT_OUT}. {fix}"
    return benchmark_finding("missing-subtasks", "blocking", benchmark, message)


def _check_question_set(benchmark: Benchmark, tasks: dict[str, Task], tool: Tool | None) -> Iterator[Finding]:
    seen = 0
    wanted = 0
    for part, task in tasks.items():
        questions = benchmark.parts[part].questions
        if task.original is not None and questions and task.original != questions:
            seen += task.original
            wanted += questions
    if not wanted:
        return
    about = "about " if any(task.printed for task in tasks.values()) else ""
    harness = tool.label if tool else "lm-eval"
    message = (
        f"{benchmark.label} ran on a set of {about}{seen:,} questions where the board's has {wanted:,}. "
        f"The score is for another test, so it {LEFT_OUT}. Rerun with a current {harness} and its own task files."
    )
    yield benchmark_finding("wrong-question-set", "blocking", benchmark, message)


def _check_limit(benchmark: Benchmark, tasks: dict[str, Task], tool: Tool | None) -> Iterator[Finding]:
    if benchmark.limit and limits.has_suites_limit(benchmark, tasks):
        message = (
            f"Scores are on {limits.first_questions(benchmark.limit, [benchmark])}. They compare fairly with runs that "
            "have the same --limit, and not with full runs."
        )
        yield benchmark_finding("limited-run", "note", benchmark, message)
    elif benchmark.limit or any(task.limited for task in tasks.values()):
        yield benchmark_finding("limited-run", "warning", benchmark, limits.explanation(benchmark, tasks, tool))


def _check_lost_samples(benchmark: Benchmark, tasks: Collection[Task]) -> Iterator[Finding]:
    if not any(lost_samples(task) for task in tasks):
        return
    failed = sum(task.failed or 0 for task in tasks)
    unscored = sum(task.unscored or 0 for task in tasks)
    scored = sum(task.effective or 0 for task in tasks)
    seen = []
    fixes = []
    if failed:
        seen.append(f"{count(failed, 'sample')} failed")
        fixes.append("Run the task again, with --retry-on-error.")
    if unscored:
        seen.append(f"{count(unscored, 'sample')} got no mark")
        fixes.append("See in the log why the scorer gave no mark, then run `inspect score`.")
    verb = "is" if failed + unscored == 1 else "are"
    message = (
        f"{listing(seen)} and {verb} not in the score of {benchmark.label}: "
        f"{scored:,} of {scored + failed + unscored:,} were scored. Those left out may be the hard ones, so the "
        f"score can be too high. {' '.join(fixes)}"
    )
    yield benchmark_finding("samples-unscored", "warning", benchmark, message)


def _check_shots(benchmark: Benchmark, tasks: Collection[Task], tool: Tool | None) -> Iterator[Finding]:
    stated = {task.shots for task in tasks if task.shots is not None}
    others = sorted(stated - {benchmark.shots})
    if benchmark.shots is None or not others:
        return
    fix = f"Drop --num_fewshot, or set it to {benchmark.shots}."
    if tool:
        fix = f"Rerun {tool.label} at {benchmark.shots} shots."
    yield other_shots(benchmark, others, fix)


def _check_generation(benchmark: Benchmark, tasks: dict[str, Task], tool: Tool | None) -> Iterator[Finding]:
    changed = conditions.generation_changes(benchmark, tasks)
    if not changed:
        return
    rerun = f"Rerun {tool.label}" if tool else "Rerun"
    message = (
        f"{benchmark.label} ran with {changed}, where the suite's is greedy with up to {benchmark.max_gen_toks:,} "
        f"tokens. That can move the score by several points. {rerun} with those settings; a model that thinks "
        "first needs its larger budget, and then compares only roughly."
    )
    yield benchmark_finding("generation-settings", "warning", benchmark, message)


def _check_scorer(benchmark: Benchmark, tasks: Collection[Task]) -> Iterator[Finding]:
    if benchmark.scorer and any(has_scorer(benchmark, task) is False for task in tasks):
        yield benchmark_finding(benchmark.scorer.code, "warning", benchmark, benchmark.scorer.message)


def _is_another_test(
    suite: Suite, benchmark: Benchmark, definition: conditions.Definition, changed: Collection[str]
) -> bool:
    """Return whether these changes to a task keep its score out of the average.

    In a lenient suite only an edited prompt, another split or another context do, since a new version may be the same
    test.
    """
    is_prompt_edited = "prompt" in changed and definition.version and "version" not in changed
    if is_prompt_edited or "split" in changed or "context" in changed:
        return True
    if suite.other_shots != "no-match":
        return False
    if any(what != "config" for what in changed):
        return True
    settings = {name.partition(".")[0] for name in conditions.changed_settings(benchmark, definition)}
    return not settings <= _SETTINGS_OF_THE_RUN
