"""One call of lm-eval, and the arguments with which each of its back ends loads a model."""

import json
import re
from collections.abc import Mapping

import msgspec

from leaderboard.errors import LeaderboardError
from leaderboard.model import Model
from leaderboard.suites import Benchmark
from leaderboard.text import clean

Arguments = Mapping[str, str]

BITS = {"bfloat16": 16, "float16": 16, "float32": 32, "8bit": 8, "4bit": 4, "gptq": 4}
"""Bits per weight at each precision that a model can be loaded at."""
ADDED = ("peft", "lora_local_path", "delta")
"""The arguments that name weights to put on a base model."""
LENGTHS = ("max_model_len", "max_length", "context_length")
"""The arguments that set the most tokens that a prompt and its reply may have together."""
BNB_PLUGIN = "vllm-bnb-plugin"
NO_LIMIT = 10**9
"""The length used for a server with an unknown context. Without it, lm-eval cuts prompts to 2,048 tokens."""
_EFFORT = ("reasoning_effort", "thinking_budget")
_CHAT_API = re.compile("chat|anthropic|litellm")
_PRECISIONS = {
    "4bit": {"load_in_4bit": "True"},
    "8bit": {"load_in_8bit": "True"},
    "gptq": {},  # the checkpoint's own config says so; lm-eval's `gptqmodel=True` would ignore the revision
}
_ONLY_HF = re.compile(r"peft|load_in_4bit|bnb_4bit_\w+|gptqmodel|autogptq|parallelize|attn_implementation|device")


class Call(msgspec.Struct, frozen=True):
    backend: str
    arguments: Arguments
    tasks: str
    shots: int | None = None
    chat_template: bool = False
    generation: Arguments = {}
    limit: int | None = None
    include_path: str | None = None
    batch_size: str | None = None
    """None means the largest batch that fits, capped at 8 on the hf back end to protect a CPU's memory."""
    output: str = "results"
    metadata: str | None = None
    may_cut: bool = False
    """Whether a job goes on when a prompt is too long for the model. If so, its result gets a warning."""
    samples: Mapping[str, list[int]] | None = None
    """By task, the positions of the questions to ask."""
    seed: int | None = None
    system: str | None = None
    task_settings: Arguments = {}
    """Task-file keys to override on each of `tasks`. If there are any, `tasks` must not contain groups."""
    task_file: str = "format.yaml"

    @property
    def task_file_content(self) -> str:
        """The task file that applies `task_settings`. It is written as JSON, which is valid YAML."""
        return json.dumps(
            {"group": "formatted", "task": [{"task": t, **self.task_settings} for t in self.tasks.split(",")]}
        )

    @property
    def loading(self) -> object:
        """A key for how the model is loaded. Calls with equal keys can share one loaded model."""
        return self.backend, self.arguments, self.batch_size, self.include_path

    @property
    def module(self) -> str:
        """The Python module to run."""
        quantizes = self.backend == "hf" and any(is_on(self.arguments, f"load_in_{bits}bit") for bits in (4, 8))
        return "leaderboard.evaluation.bnb" if quantizes else "lm_eval"

    @property
    def options(self) -> list[str]:
        arguments = for_backend(self.arguments, self.backend)
        device = arguments.pop("device", None)  # lm-eval would pass it twice
        effort = {key: arguments.pop(key) for key in _EFFORT if key in arguments}
        if effort and self.backend in ("hf", "vllm"):  # these pass it to the chat template; an API takes it directly
            arguments.setdefault("chat_template_args", json.dumps(typed_arguments(effort)))
            effort = {}
        is_bounded = self.backend == "hf" and not self.batch_size
        options = {
            "model": self.backend,
            "model_args": _packed(arguments),
            "tasks": self.task_file if self.task_settings else self.tasks,
            "num_fewshot": self.shots,
            "apply_chat_template": self.chat_template or None,
            "fewshot_as_multiturn": self.chat_template or None,
            "batch_size": self.batch_size or "auto",
            "max_batch_size": 8 if is_bounded else None,
            "device": device,
            "gen_kwargs": _packed({**thinking_for(arguments, self.backend), **effort, **self.generation}),
            "limit": self.limit,
            "samples": self.samples and json.dumps(self.samples, separators=(",", ":")),
            "seed": self.seed,
            "system_instruction": self.system,
            "include_path": self.include_path,
            "output_path": self.output,
            "log_samples": True,
            "metadata": self.metadata,
        }
        words = []
        for name, value in options.items():
            if value is True:
                words.append(f"--{name}")
            elif value not in (None, ""):
                words += [f"--{name}", str(value)]
        return words

    @property
    def words(self) -> list[str]:
        """The command as a user would type it, split into words."""
        if self.module == "lm_eval":
            return ["lm_eval", *self.options]
        return ["python", "-m", self.module, *self.options]


def model_arguments(model: Model) -> dict[str, str]:
    """The `--model_args` that load a model known only by its description."""
    name = model.renamed_from or model.name
    added = {"adapter": "peft", "delta": "delta"}.get(model.weight_type or "")
    arguments = {"pretrained": model.base_model or "ORG/BASE-MODEL", added: name} if added else {"pretrained": name}
    if model.revision and not added:
        arguments["revision"] = model.revision
    return arguments | (at_precision(model.precision) if model.precision else {})


def at_precision(precision: str) -> dict[str, str]:
    return dict(_PRECISIONS.get(precision, {"dtype": precision}))


def unpinnable(arguments: Arguments) -> str | None:
    """Return the argument, if any, that `revision` does not pin, so that its weights must be given as a folder."""
    for key in ADDED:
        if key in arguments:
            return key
    if is_on(arguments, "gptqmodel") or is_on(arguments, "autogptq"):
        return "pretrained"
    return None


def require_loadable(name: str, arguments: Arguments, backend: str) -> None:
    if backend == "vllm" and ("delta" in arguments or is_on(arguments, "load_in_8bit")):
        raise LeaderboardError(f"{clean(name)}: vLLM loads neither delta weights nor at 8 bits. Use --backend hf.")
    if backend == "vllm" and arguments.get("bnb_4bit_quant_type", "nf4") != "nf4":
        raise LeaderboardError(f"{clean(name)}: vLLM quantizes only to NF4. For another type, use --backend hf.")
    if backend == "vllm" and "gguf_file" in arguments:
        raise LeaderboardError(f"{clean(name)}: a GGUF file is loaded by --backend hf, or served by llama.cpp.")


def needs_bnb_plugin(call: Call) -> bool:
    """Return whether the call needs vLLM's bitsandbytes plugin, which is a separate package since vLLM 0.28."""
    return call.backend == "vllm" and for_backend(call.arguments, "vllm").get("quantization") == "bitsandbytes"


def shots_for(benchmark: Benchmark) -> int | None:
    """Return the value for `--num_fewshot`, or None if the tasks set their own."""
    return benchmark.shots if benchmark.other_shots == "no-match" else None


def budget_for(benchmark: Benchmark) -> dict[str, str]:
    return {"max_gen_toks": str(benchmark.max_gen_toks)} if benchmark.max_gen_toks else {}


def cuts_for_a_server(backend: str) -> bool:
    """Return whether lm-eval itself cuts the prompts that it sends to a server, to its `max_length`."""
    return backend in ("local-completions", "openai-completions", "sglang-generate")


def require_thinking_works(name: str, arguments: Arguments, backend: str) -> None:
    """Raise if a server back end would silently ignore the arguments that control thinking."""
    ignored = [key for key in ("enable_thinking", "think_end_token") if key in arguments]
    if "chat_template_args" in arguments and (cuts_for_a_server(backend) or is_chat_api(backend)):
        raise LeaderboardError(
            f"{clean(name)}: lm-eval's {backend} ignores chat_template_args. Give a chat API "
            "enable_thinking in --model-args, or chat_template_kwargs in --gen-kwargs."
        )
    if ignored and cuts_for_a_server(backend):
        raise LeaderboardError(
            f"{clean(name)}: lm-eval's {backend} ignores {' and '.join(ignored)}, and would score the thinking as the "
            "reply. Give the server's /v1/chat/completions address, or load the weights with --backend vllm."
        )
    if "enable_thinking" in arguments and is_chat_api(backend) and backend != "local-chat-completions":
        raise LeaderboardError(
            f"{clean(name)}: lm-eval's {backend} ignores enable_thinking. Drop it, and give that API's own setting "
            "in --gen-kwargs."
        )


def thinking_for(arguments: Arguments, backend: str) -> dict[str, str]:
    """Return the generation setting that tells a server's chat template whether to think, as vLLM takes it."""
    if backend != "local-chat-completions" or "enable_thinking" not in arguments:
        return {}
    return {"chat_template_kwargs": json.dumps({"enable_thinking": is_on(arguments, "enable_thinking")})}


def is_chat_api(backend: str) -> bool:
    """Return whether the back end is a chat API. These give no log-probabilities, which multiple choice needs."""
    return bool(_CHAT_API.search(backend))


def for_multiple_choice(arguments: Arguments) -> Arguments:
    """Return the arguments with thinking off, since lm-eval takes no log-probabilities from a thinking model."""
    if not is_on(arguments, "enable_thinking"):
        return arguments
    return {key: value for key, value in arguments.items() if key != "think_end_token"} | {"enable_thinking": "False"}


def is_on(arguments: Arguments, key: str) -> bool:
    return arguments.get(key, "false").lower() not in ("false", "none", "0")


def for_backend(arguments: Arguments, backend: str) -> dict[str, str]:
    """Translate hf arguments for the back end. vLLM has other names for some, and those it rejects are dropped."""
    if backend != "vllm":
        return dict(arguments)
    translated = {key: value for key, value in arguments.items() if not _ONLY_HF.fullmatch(key)}
    if "peft" in arguments:
        translated["lora_local_path"] = arguments["peft"]
    if is_on(arguments, "load_in_4bit"):
        translated["quantization"] = "bitsandbytes"
    if "revision" in translated and "tokenizer" not in translated:
        translated.setdefault("tokenizer_revision", translated["revision"])
    return translated


def _packed(arguments: Arguments) -> str:
    """Return the arguments as `a=1,b=2`, or as JSON if lm-eval would misread a value in that form."""
    is_plain = not any(re.search(r"""[,'"(\[{]""", value) for value in arguments.values())
    if is_plain and arguments.get("reasoning_effort", "").lower() != "none":
        return ",".join(f"{key}={value}" for key, value in arguments.items())
    return json.dumps(typed_arguments(arguments))


def typed_arguments(arguments: Arguments) -> dict[str, object]:
    """Return the arguments with their JSON types. An effort of `none` is a word that a server must be sent."""
    return {key: value if key == "reasoning_effort" else typed(value) for key, value in arguments.items()}


def typed(value: str) -> object:
    """Parse a value into its JSON type, because lm-eval would treat the JSON string "False" as true."""
    try:
        return json.loads({"true": "true", "false": "false", "none": "null"}.get(value.lower(), value))
    except (ValueError, RecursionError):
        return value
