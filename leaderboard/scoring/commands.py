"""The commands that produce a suite's scores, quoted for a POSIX shell."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from leaderboard.records import Finding, Model, Run
from leaderboard.scoring.audit import sounds_tuned
from leaderboard.suites import Benchmark, Suite

PLACEHOLDER = Model("ORG/MODEL")
_LOADING = {"4bit": {"load_in_4bit": "True"}, "8bit": {"load_in_8bit": "True"}, "gptq": {"gptqmodel": "True"}}


def model_arguments(model: Model) -> dict[str, str]:
    """The `--model_args` that load a model known only by its description."""
    name = model.renamed_from or (PLACEHOLDER.name if model.anonymous else model.name)
    added = {"adapter": "peft", "delta": "delta"}.get(model.weight_type or "")
    arguments = {"pretrained": model.base_model or "ORG/BASE-MODEL", added: name} if added else {"pretrained": name}
    if model.revision and not added:  # the harness would look for this revision in the base's repository too
        arguments["revision"] = model.revision
    if model.precision:
        arguments |= _LOADING.get(model.precision, {"dtype": model.precision})
    return arguments


def harness_calls(
    suite: Suite,
    benchmarks: Iterable[Benchmark],
    arguments: Mapping[str, str],
    *,
    chat_template: bool,
    backend: str = "hf",
    output: str = "results",
) -> list[list[str]]:
    """lm-eval's argument lists: one for each number of shots, unless the tasks set their own."""
    by_shots: dict[int | None, list[str]] = defaultdict(list)
    for benchmark in benchmarks:
        if benchmark.harness_tasks:
            by_shots[benchmark.shots if suite.other_shots == "no-match" else None].append(benchmark.harness_tasks)
    # A comma would start another argument in the usual form; JSON keeps it inside its value.
    plain = not any("," in value for value in arguments.values())
    packed = ",".join(f"{key}={value}" for key, value in arguments.items()) if plain else json.dumps(dict(arguments))
    return [
        [
            *("--model", backend),
            *(("--model_args", packed) if packed else ()),
            *("--tasks", ",".join(tasks)),
            *(("--num_fewshot", str(shots)) if shots is not None else ()),
            *(("--apply_chat_template", "--fewshot_as_multiturn") if chat_template else ()),
            *("--batch_size", "auto", "--output_path", output),
        ]
        for shots, tasks in by_shots.items()
    ]


def reproduce(suite: Suite, keys: Iterable[str], model: Model = PLACEHOLDER, run: Run | None = None) -> list[str]:
    """Commands for these benchmarks, with the back end and arguments of `run` where there is one."""
    benchmarks = [suite.benchmarks[key] for key in keys]
    arguments, backend = model_arguments(model), "hf"
    if run and run.arguments:
        arguments = dict(run.arguments)
        if run.backend and re.fullmatch(r"\w[\w-]*", run.backend) and not run.backend.startswith("hf-causal"):
            backend = run.backend
        if backend == "hf" and model.precision and model.precision not in _LOADING:
            arguments.setdefault("dtype", model.precision)
    # A chat API gives no log-probabilities, so multiple choice has to run on the weights.
    local = [b for b in benchmarks if not b.generative and re.search("chat|anthropic|litellm", backend)]
    chat = bool(model.chat_template)
    calls = harness_calls(
        suite, (b for b in benchmarks if b not in local), arguments, chat_template=chat, backend=backend
    )
    calls += harness_calls(suite, local, {"pretrained": model.hub_id or PLACEHOLDER.name}, chat_template=chat)
    names = {"{model}": model.name, "{name}": model.name.rpartition("/")[2]}
    others = (
        re.sub(r"\{(model|name)\}", lambda m: shlex.quote(names[m[0]]), b.command) for b in benchmarks if b.command
    )
    return [*(shlex.join(["lm_eval", *call]) for call in calls), *others]


def rerun(suite: Suite, model: Model, runs: Iterable[Run], findings: Iterable[Finding]) -> list[str]:
    """Commands for just what is missing or wrong. A wrong chat template is wrong for every benchmark."""
    faults = [
        f for f in findings if f.code == "missing-benchmark" or (f.level != "note" and f.code != "samples-mismatch")
    ]
    keys = [key for key in suite.benchmarks if any(f.benchmark == key for f in faults)]
    if any(f.code == "chat-template" for f in faults):
        keys, model = list(suite.benchmarks), replace(model, chat_template=not model.chat_template)
    elif model.chat_template is None:
        model = replace(model, chat_template=sounds_tuned(model))
    return reproduce(suite, keys, model, latest_harness_run(runs))


def latest_harness_run(runs: Iterable[Run]) -> Run | None:
    return next((run for run in reversed(list(runs)) if run.arguments), None)
