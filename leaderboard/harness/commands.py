"""The commands that produce a suite's scores, quoted for a POSIX shell."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

import msgspec
from msgspec.structs import replace

from leaderboard.harness import calls
from leaderboard.harness.calls import Arguments, Call
from leaderboard.model import IDENTITY, Model
from leaderboard.records import RERUN_KEY, SAMPLE_KEY, Finding, Rerun, Run, Task
from leaderboard.scoring import conditions, sampling, set_up
from leaderboard.scoring.audit import sounds_tuned
from leaderboard.scoring.findings import policy
from leaderboard.scoring.matching import Contents
from leaderboard.suites import DEFAULT_SUITE, Benchmark, Suite
from leaderboard.suites.benchmark import many

PLACEHOLDER = Model("ORG/MODEL")
HARNESS = "lm-eval[hf,ifeval,math]>=0.4.13"
_SNAPSHOT = "<the snapshot>"
"""A placeholder for the folder with the model's pinned revision. `line` replaces it with a download command."""
_LEAST_PROMPT = 256
_QUICK = 1000
_LOCAL_DATA = re.compile(r"(json|csv|parquet|text) ")


def reproduce(
    suite: Suite, keys: Iterable[str], model: Model = PLACEHOLDER, runs: Sequence[Run] | Run | None = ()
) -> list[str]:
    """Return commands that reproduce these benchmarks' scores, each with the settings of its latest run."""
    runs = [runs] if isinstance(runs, Run) else runs or ()
    benchmarks = [suite.benchmarks[key] for key in keys]
    contents = [Contents(run) for run in runs if run.arguments]
    planned = {}
    for benchmark in benchmarks:
        if not benchmark.harness_tasks:
            continue
        run, tasks = _run_to_reproduce(suite, benchmark, contents) or (latest_harness_run(runs), [])
        call = _call(suite, benchmark, model, run, runs)
        planned[benchmark.key] = call if model is PLACEHOLDER else _as_it_ran(call, benchmark, run, tasks)
    return _lines(benchmarks, planned, model)


def rerun(suite: Suite, model: Model, runs: Sequence[Run], findings: Iterable[Finding]) -> list[str]:
    """Return commands that rerun only the missing or faulty benchmarks. Their results join the model's entry.

    If the chat template was wrong, every benchmark is rerun.
    """
    faults = [finding for finding in findings if _needs_a_rerun(finding, model)]
    codes = {finding.code for finding in faults}
    faulty_keys = {finding.benchmark for finding in faults}
    benchmarks = [benchmark for key, benchmark in suite.benchmarks.items() if key in faulty_keys]
    if "chat-template" in codes:
        benchmarks = list(suite.benchmarks.values())
        model = replace(model, chat_template=not model.chat_template)
    thinking = (run for run in runs if calls.is_on(run.arguments, "enable_thinking"))
    run = latest_harness_run(thinking) or latest_harness_run(runs)
    planned = {}
    for benchmark in benchmarks:
        if benchmark.harness_tasks:
            call = _call(suite, benchmark, model, run, runs)
            call = _apply_fixes(call, benchmark, model, codes)
            planned[benchmark.key] = call if benchmark.context else _with_room(call)  # a perplexity keeps its length
    if not _names_itself(model, run):
        planned = {key: _marked(call, model) for key, call in planned.items()}
    outdated = {"wrong-question-set", *(b.scorer.code for b in suite.benchmarks.values() if b.scorer)}
    return _lines(benchmarks, planned, model, upgrade=HARNESS if codes & outdated else None)


def quick(suite: Suite, model: Model, runs: Sequence[Run], findings: Sequence[Finding]) -> str | None:
    """Return the command that estimates a model's missing benchmarks from a sample, if that saves much."""
    if _missing_questions(suite, findings) < _QUICK:
        return None
    if model.quantization and model.precision not in ("4bit", "8bit"):
        return None
    run = latest_harness_run(runs)
    arguments = run.arguments if run else {}
    words = ["leaderboard", "evaluate", _name_to_evaluate(model, arguments), "--questions", str(_QUICK)]
    if suite.key != DEFAULT_SUITE:
        words += ["--suite", suite.key]
    if model.precision in calls.BITS and model.precision != "gptq":
        words += ["--precision", model.precision]
    if model.chat_template is not None:
        is_wrong = any(finding.code == "chat-template" for finding in findings)
        words.append("--chat-template" if model.chat_template != is_wrong else "--no-chat-template")
    thinking = [f"{key}={value}" for key, value in arguments.items() if re.search("think|effort", key)]
    if thinking:
        words += ["--model-args", ",".join(thinking)]
    return shlex.join(words)


def _missing_questions(suite: Suite, findings: Sequence[Finding]) -> int:
    """Count the questions of the missing benchmarks that lm-eval can run."""
    questions = 0
    for finding in findings:
        if finding.code == "missing-benchmark" and finding.benchmark:
            benchmark = suite.benchmarks[finding.benchmark]
            if benchmark.harness_tasks:
                questions += sum(part.questions or 0 for part in benchmark.parts.values())
    return questions


def _name_to_evaluate(model: Model, arguments: Arguments) -> str:
    if model.hub_id and model.revision:
        return f"{model.hub_id}@{model.revision}"
    return model.hub_id or arguments.get("pretrained") or PLACEHOLDER.name


def for_request(suite: Suite, model: Model, backend: str, include_path: str | None) -> list[str]:
    """Return the lm-eval commands for a submitted model. `trust_remote_code` is always off."""
    arguments = pinned(calls.model_arguments(model), model) | {"trust_remote_code": "False"}
    calls.require_loadable(model.name, arguments, backend)
    benchmarks = [benchmark for benchmark in suite.benchmarks.values() if benchmark.harness_tasks]
    common = Call(backend, arguments, "", chat_template=bool(model.chat_template), include_path=include_path)
    planned = {
        b.key: replace(
            common, tasks=b.harness_tasks or "", limit=b.limit, shots=calls.shots_for(b), generation=_own_budget(b)
        )
        for b in benchmarks
    }
    return _lines(benchmarks, planned, model)


def latest_harness_run(runs: Iterable[Run]) -> Run | None:
    return next((run for run in reversed(list(runs)) if run.arguments), None)


def pinned(arguments: Arguments, model: Model) -> dict[str, str]:
    """Return the arguments pinned to the model's revision. Where lm-eval accepts no revision, use `_SNAPSHOT`."""
    result = dict(arguments)
    if not (model.revision and model.hub_id):
        return result
    unpinnable = calls.unpinnable(arguments)
    if unpinnable:
        revision_is_the_bases = unpinnable != "pretrained" and arguments.get("revision") == model.revision
        if not revision_is_the_bases:
            result[unpinnable] = _SNAPSHOT
    elif "pretrained" in arguments:
        result["revision"] = model.revision
        if arguments["pretrained"] == f"PATH/TO/{model.hub_id}":  # it was loaded from the Hub's cache
            result["pretrained"] = model.hub_id
    return result


def line(call: Call, model: Model) -> str:
    download = shlex.join(["hf", "download", model.hub_id or "", "--revision", model.revision or "", "--quiet"])
    words = [shlex.quote(word) for word in call.words]
    if "--model_args" in words:  # this word is quoted, because `_SNAPSHOT` contains a space
        position = words.index("--model_args") + 1
        words[position] = words[position].replace(_SNAPSHOT, f"'\"$({download})\"'")
    steps = []
    if calls.needs_bnb_plugin(call):
        steps.append(shlex.join(["pip", "install", "vllm>=0.28", calls.BNB_PLUGIN]))
    if call.task_settings:
        steps.append(f"printf %s {shlex.quote(call.task_file_content)} > {call.task_file}")
    steps.append(" ".join(words))
    return " && ".join(steps)


def _run_to_reproduce(suite: Suite, benchmark: Benchmark, contents: list[Contents]) -> tuple[Run, list[Task]] | None:
    """Return the latest full run of a benchmark, or else the latest shortened one, with its tasks."""
    shortened = None
    for content in reversed(contents):
        tasks = list(content.tasks(suite, benchmark).values())
        if tasks and not tasks[0].limited:
            return content.run, tasks
        if tasks and not shortened:
            shortened = (content.run, tasks)
    return shortened


def _call(suite: Suite, benchmark: Benchmark, model: Model, run: Run | None, runs: Sequence[Run]) -> Call:
    """Return the call that runs a benchmark with the suite's settings, on the same weights as `run`."""
    run_arguments, backend = _loading(model, run)
    arguments: Arguments = run_arguments
    if not benchmark.generative and calls.is_chat_api(backend):
        arguments = {"pretrained": model.hub_id or PLACEHOLDER.name}
        backend = "hf"
    elif not benchmark.generative:
        arguments = calls.for_multiple_choice(run_arguments)
    loads_as_it_ran = arguments is run_arguments
    batch_size = run.settings.get("batch_size", "") if run and loads_as_it_ran else ""
    goes_on_thinking = False
    generation: Arguments = {}
    if run and benchmark.generative and model.thinks:
        goes_on_thinking = True
        generation = _first_generation_settings(run)
    call = Call(
        backend,
        arguments,
        benchmark.harness_tasks or "",
        calls.shots_for(benchmark),
        _uses_chat_template(suite, model),
        generation or _own_budget(benchmark),
        limit=benchmark.limit,
        include_path=_include_path(benchmark, runs),
        batch_size=batch_size if batch_size.isdecimal() else None,
    )
    if not loads_as_it_ran or (model.thinks and not goes_on_thinking):
        return _marked(call, model)
    return call


def _first_generation_settings(run: Run) -> Arguments:
    return next((task.generation for task in run.tasks if task.generation), {})


def _uses_chat_template(suite: Suite, model: Model) -> bool:
    if model.chat_template is not None:
        return model.chat_template
    return suite.chat_template or sounds_tuned(model)


def _own_budget(benchmark: Benchmark) -> dict[str, str]:
    """Return the token budget to pass. It is empty if tasks set their own shots, so one command can run them all."""
    return calls.budget_for(benchmark) if benchmark.other_shots == "no-match" else {}


def _needs_a_rerun(finding: Finding, model: Model) -> bool:
    if finding.code == "missing-benchmark":
        return True
    if finding.code == "generation-settings" and model.thinks:  # it needs more tokens than the suite allows
        return False
    return finding.level != "note" and policy(finding.code).is_mended_by_a_rerun


def _apply_fixes(call: Call, benchmark: Benchmark, model: Model, codes: set[str]) -> Call:
    """Return the call with the fixes for these finding codes. A thinking model always gets a large token budget."""
    arguments, generation = dict(call.arguments), dict(call.generation)
    if set_up.NO_BOS in codes:
        arguments["add_bos_token"] = "True"
    if benchmark.generative and set_up.NOT_STRIPPED in codes:
        arguments["think_end_token"] = set_up.THINK_END
    if benchmark.generative and (model.thinks or set_up.CUT_SHORT in codes):
        enough = max(benchmark.max_gen_toks or 0, set_up.THINKING_BUDGET if model.thinks else 0)
        tokens = max(conditions.budget(generation) or 0, enough or set_up.THINKING_BUDGET)
        generation = {key: value for key, value in generation.items() if not key.startswith("max_")}
        generation["max_gen_toks"] = str(tokens)
    return replace(call, arguments=arguments, generation=generation)


def _with_room(call: Call) -> Call:
    """Return the call without any length limit so short that lm-eval would cut prompts to fit the token budget."""
    least = (conditions.budget(call.generation) or 0) + _LEAST_PROMPT
    arguments = dict(call.arguments)
    for key in calls.LENGTHS:
        length = arguments.get(key, "")
        if call.generation and length.isdecimal() and int(length) < least:
            del arguments[key]
    if calls.cuts_for_a_server(call.backend):
        arguments.setdefault("max_length", str(calls.NO_LIMIT))
    return replace(call, arguments=arguments)


def _as_it_ran(call: Call, benchmark: Benchmark, run: Run | None, tasks: list[Task]) -> Call:
    """Return the call with the shots, generation settings and questions that these tasks of the run had."""
    if not (run and tasks):
        return replace(call, generation=call.generation or calls.budget_for(benchmark))
    if any(task.sampled for task in tasks):
        call = _with_same_sample(call, tasks)
    shots = {task.shots for task in tasks}
    if len(shots) == 1 and shots.isdisjoint({None, benchmark.shots}):
        call = replace(call, shots=tasks[0].shots)
    generation = _shared_generation_settings(run, tasks) or calls.budget_for(benchmark)
    limits = [task.effective or 0 for task in tasks if task.limited and not task.sampled]
    return replace(call, generation=generation, limit=max(limits, default=0) or None)


def _with_same_sample(call: Call, tasks: list[Task]) -> Call:
    samples = {task.name: sampling.drawn(task.name, task.original or 0, task.effective or 0) for task in tasks}
    metadata = json.dumps({**json.loads(call.metadata or "{}"), SAMPLE_KEY: True})
    return replace(call, samples=samples, metadata=metadata)


def _shared_generation_settings(run: Run, tasks: list[Task]) -> dict[str, str]:
    """Return the token budget and the settings that the run was given, as far as all these tasks agree on them."""
    settings = {}
    for key, value in tasks[0].generation.items():
        is_wanted = key in run.settings or key.startswith("max_")
        if is_wanted and all(task.generation.get(key) == value for task in tasks):
            settings[key] = value
    return settings


def _lines(
    benchmarks: list[Benchmark], planned: Mapping[str, Call], model: Model, upgrade: str | None = None
) -> list[str]:
    """Return the shell commands. Calls that differ only in tasks are merged, and those for an older lm-eval go last."""
    alike: dict[tuple[str | None, str], list[Call]] = defaultdict(list)
    for benchmark in sorted(benchmarks, key=lambda benchmark: bool(benchmark.harness)):
        if call := planned.get(benchmark.key):
            alike[benchmark.harness, repr(replace(call, tasks=""))].append(call)
    lines: list[str] = []
    for (requirement, _), group in alike.items():
        if not lines:
            requirement = requirement or upgrade
        merged = replace(group[0], tasks=",".join(call.tasks for call in group))
        lines.append(_installing(requirement) + line(merged, model))
    lines += [_filled_in(benchmark.command, model) for benchmark in benchmarks if benchmark.command]
    return lines


def _filled_in(command: str, model: Model) -> str:
    """Return another tool's command with the model in place of `{model}` and `{name}`."""
    names = {"{model}": model.name, "{name}": model.name.rpartition("/")[2]}
    return re.sub(r"\{(model|name)\}", lambda match: shlex.quote(names[match[0]]), command)


def _loading(model: Model, run: Run | None) -> tuple[dict[str, str], str]:
    if not (run and run.arguments):
        named = replace(model, name=PLACEHOLDER.name) if model.anonymous else model
        return pinned(calls.model_arguments(named), model), "hf"
    arguments = dict(run.arguments)
    backend = run.backend or ""
    if not re.fullmatch(r"\w[\w-]*", backend) or backend.startswith("hf-causal"):
        backend = "hf"
    if backend == "hf" and model.precision and "dtype" in calls.at_precision(model.precision):
        arguments.setdefault("dtype", model.precision)
    return pinned(arguments, model), backend


def _include_path(benchmark: Benchmark, runs: Sequence[Run]) -> str | None:
    """Return the `--include_path` for custom task files, or None if nothing shows that any are needed."""
    for run in reversed(runs):
        folders = [task.folder.split("/") for task in run.tasks if task.folder]
        if folders:
            shared = takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))
            return "/".join(names[0] for names in shared) or "."
    return "PATH/TO/TASKS" if any(map(_LOCAL_DATA.match, many(benchmark.dataset))) else None


def _names_itself(model: Model, run: Run | None) -> bool:
    """Return whether a rerun would get the same entry id without a `Rerun` marker."""
    if not (run and run.backend and run.model.name == model.name):
        return False
    if not model.precision or model.chat_template is None or (model.hub_id and not model.revision):
        return False
    if model.renamed_from or model.is_masked or model.anonymous or model.labelled("") != model:
        return False
    lacks_quantization = model.precision in ("4bit", "8bit") and not model.quantization
    lacks_base = model.weight_type in ("adapter", "delta") and not model.checkpoint
    return not (lacks_quantization or lacks_base)


def _marked(call: Call, model: Model) -> Call:
    """Return the call with `--metadata` that names the entry that its results belong to."""
    weights = call.arguments.get("pretrained")
    is_real = weights and not weights.startswith(("PATH/TO/", "ORG/", _SNAPSHOT))
    entry = Model(**{field: getattr(model, field) for field in IDENTITY})
    marker = {RERUN_KEY: Rerun(entry, weights if is_real else None)}
    return replace(call, metadata=msgspec.json.encode(marker).decode())


def _installing(requirement: str | None) -> str:
    return f"{shlex.join(['pip', 'install', requirement])} && " if requirement else ""
