"""Drafting a benchmark for each task or group that the runs have."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from leaderboard.readers.draft import chance, metrics, settings
from leaderboard.readers.draft.groups import Result, SuiteTasks, top_level, with_full_names
from leaderboard.readers.draft.suite_file import Draft, Keys
from leaderboard.records import Run, qualified
from leaderboard.scoring import set_up
from leaderboard.suites import Benchmark, Suites
from leaderboard.suites.benchmark import Subtask, ToolTask
from leaderboard.suites.known_tasks import known_task
from leaderboard.text import listing, slug

_RENAMED_FILTERS = {"strict-match": ("strict-match", "get-answer"), "get-answer": ("get-answer", "strict-match")}
_MOST_OTHER_METRICS = 8
_PROMPT_VERSION = re.compile(r"(.+-\d+\.\d+)-\d+(?:\.\d+){1,2}")
"""Stability AI's fork names a task NAME-VERSION-PROMPT, and each model is asked with its own prompt."""

_Test = tuple[str | None, str, int | None]
"""The tool, name and shots that make results one benchmark."""


def add_benchmarks(
    draft: Draft, runs: Sequence[Run], suites: Suites, choices: Mapping[str, Counter[int]], keys: Keys
) -> None:
    known = SuiteTasks(suites)
    tests = _by_test(runs, known)
    times_named = Counter((tool, name) for tool, name, _ in tests)
    topics = _topic_names({results[0].topic for results in tests.values()} - {""})
    for (tool, name, shots), results in tests.items():
        is_repeated = times_named[tool, name] > 1
        title = f"{name}_{shots}shot" if is_repeated else name
        if tool and slug(title) in keys.used | keys.of_other_suites:  # a table's column must not feed another test
            title = qualified(tool, title)
        key, results = keys.new(title), _with_usual_subtasks(results)
        label = _label(name, results[0], known)
        label = f"{label} {shots}-shot" if label and is_repeated else label
        if not label or any(label == other.label for other in draft.benchmarks.values()):
            label = key
        named = Benchmark(key=key, label=label, topic=topics.get(results[0].topic, ""), shots=shots)
        benchmark = _with_metric(draft, _with_tasks(draft, named, results, known), results)
        benchmark = settings.with_usual_settings(draft, benchmark, results)
        draft.add(chance.with_chance(draft, benchmark, results[0], known, choices))
        _add_disagreeing_filters(draft, draft.benchmarks[key], results, keys)


def _by_test(runs: Sequence[Run], known: SuiteTasks) -> dict[_Test, list[Result]]:
    """Return each benchmark's results. A run that does not state its shots joins the runs that do."""
    names = {slug(task.name) for run in runs for task in with_full_names(run.tasks, known)}
    by_run = [top_level(run, known, names) for run in runs]
    as_topic = Counter(topic for results in by_run for topic in {result.topic for result in results})
    as_group = Counter(result.alias or result.name for results in by_run for result in results)
    if topics := {name for name, times in as_topic.items() if times > as_group[name] > 0}:  # most runs decide
        by_run = [top_level(run, known, names, topics) for run in runs]
    found = [result for results in by_run for result in results]
    found_names = {result.name for result in found}
    prompts = Counter(match[1] for name in found_names if (match := _PROMPT_VERSION.fullmatch(name)))
    tests: dict[_Test, list[Result]] = defaultdict(list)
    for result in found:
        if result.name.endswith(",split=valid") and result.name.removesuffix(",split=valid") in found_names:
            continue  # HELM's validation split counts only where the test split did not run
        match = _PROMPT_VERSION.fullmatch(result.name)
        name = match[1] if match and prompts[match[1]] > 1 else result.name
        tests[result.first.tool, name, result.shots].append(result)
    stated = {(tool, name) for tool, name, shots in tests if shots is not None}
    return {test: results for test, results in tests.items() if test[2] is not None or test[:2] not in stated}


def _topic_names(groups: set[str]) -> dict[str, str]:
    """Return the topic for each group, without the words that all start with. One group alone makes no topic."""
    if len(groups) < 2:
        return {}
    words = {group: group.split("_") for group in groups}
    shared, most = 0, min(map(len, words.values())) - 1
    while shared < most and len({own[shared] for own in words.values()}) == 1:
        shared += 1
    return {group: "_".join(own[shared:]) for group, own in words.items()}


def _with_usual_subtasks(results: list[Result]) -> list[Result]:
    """Return the results that have the subtasks that most have. A known group may be spread over several files."""
    if (like := results[0].like) and all(result.like for result in results):
        if whole := [result for result in results if result.parts.keys() == like.parts.keys()]:
            return whole
        parts = {part: task for result in results for part, task in result.parts.items()}
        return [results[0]._replace(parts=parts)]
    times = Counter(frozenset(result.parts) for result in results)
    usual = max(times, key=lambda parts: (times[parts], len(parts)))
    return [result for result in results if result.parts.keys() == usual]


def _label(name: str, result: Result, known: SuiteTasks) -> str:
    if result.first.tool:
        return ""
    benchmark, part = known.find(result.first)
    is_the_same = benchmark and (result.like or (not part and "" in result.parts))
    label = result.alias or known_task(name).label
    if benchmark and is_the_same and not label:
        label = re.sub(r" \d+-shot$", "", benchmark.label)
    if not label and not re.fullmatch(r"[\w:,=-]+", name):
        label = name.rstrip("↓↑ ")  # the board shows normalized scores, where higher is always better
    return label


def _with_tasks(draft: Draft, benchmark: Benchmark, results: list[Result], known: SuiteTasks) -> Benchmark:
    """Return the benchmark with its task names, its subtasks and their sizes, and the file's weighting."""
    first = results[0]
    sizes = {part: settings.most_usual(known.questions(r.parts[part]) for r in results) for part in first.parts}
    if first.first.tool and any(sizes[part] and not task.original for part, task in first.parts.items()):
        draft.comments[benchmark.key].append(
            "A guess: `questions` are as many as were asked. After a limit or repeats, put in the whole task's."
        )
    spellings = tuple(dict.fromkeys(spelling for result in results for spelling in result.spellings))
    if not first.first.tool:
        benchmark = replace(benchmark, task=spellings[0] if len(spellings) == 1 else spellings)
    if "" in first.parts:
        if len(spellings) > 1:
            draft.notes.append(f"{benchmark.label} was asked with different prompts: {listing(spellings, 3)}.")
        return replace(benchmark, questions=sizes[""])
    subtasks = {part: Subtask(questions=size) for part, size in sizes.items()}
    benchmark = replace(benchmark, subtasks=subtasks, run=None if first.first.tool else first.name)
    if not all(sizes.values()):
        return benchmark
    usual_pool = first.like.pool if first.like else "questions" if first.first.tool == "evalscope" else "mean"
    pool = settings.most_usual(result.pool for result in results) or usual_pool
    return replace(benchmark, pool=pool, nested=bool(first.like and first.like.nested))


def _with_metric(draft: Draft, benchmark: Benchmark, results: list[Result]) -> Benchmark:
    """Return the benchmark with its leading metric, the others to show beside it, and its range and direction."""
    first, key = results[0].first, metrics.common_key([list(result.parts.values()) for result in results])
    if like := results[0].like:
        key = next((usual for usual in like.metric_keys[0] if first.metrics.get(usual) is not None), key)
    metric, _, filter_name = key.partition(",")
    others = [other.removesuffix(",none") for other in metrics.values_of(first) if other != key]
    if first.tool:
        tools = {first.tool: ToolTask(results[0].spellings[0], metric)}
        draft.comments[benchmark.key] += [f"Its other metrics: {listing(others, 12)}"] if others else []
        benchmark = replace(benchmark, tools=tools, generative=metric == "exact_match")
    else:
        benchmark = replace(
            benchmark,
            metric=metric,
            filter=_RENAMED_FILTERS.get(filter_name, filter_name),
            also=tuple(others[:_MOST_OTHER_METRICS]),
            generative=bool(metric == "exact_match" or first.generation or first.output_type == "generate_until"),
        )
    is_lower = metric in first.lower_is_better or metrics.is_lower_better(metric) or "↓" in results[0].name
    values = [task.metrics.get(key) or 0 for result in results for task in result.parts.values()]
    known = known_task(first.name)
    bounds = metrics.value_range(metric, values, known.max if metric == known.metric else None)
    if not bounds or not known.averaged:
        draft.comments[benchmark.key].append(settings.UNBOUNDED)
        return replace(benchmark, lower_is_better=is_lower, unbounded=True, weight=0)
    return replace(benchmark, lower_is_better=is_lower, min=bounds[0], max=bounds[1])


def _add_disagreeing_filters(draft: Draft, benchmark: Benchmark, results: list[Result], keys: Keys) -> None:
    """Add a column without weight for each other filter that puts another run first, or finds answers in a zero."""
    if len(results) < 2 or benchmark.subtasks or benchmark.tools:
        return
    tasks = [result.first for result in results]
    leading = next((key for key in benchmark.metric_keys[0] if key in tasks[0].metrics), "")
    metric, _, leading_filter = leading.partition(",")
    for other in (key for key in benchmark.also if key.startswith(f"{metric},")):
        best = [max(tasks, key=lambda task: task.metrics.get(key) or 0) for key in (leading, other)]
        is_tie = best[0].metrics.get(other) == best[1].metrics.get(other)
        if is_tie and not any(set_up.only_flexible(task, leading) for task in tasks):
            continue
        name = other.partition(",")[2]
        key, label = keys.new(f"{benchmark.key} {name}"), f"{benchmark.label} ({name})"
        draft.add(replace(benchmark, key=key, label=label, filter=name, also=(), weight=0, topic=""))
        draft.notes.append(
            f"The filters of {benchmark.label} disagree about these runs. {leading_filter} counts, and {name} is shown "
            "beside it."
        )
