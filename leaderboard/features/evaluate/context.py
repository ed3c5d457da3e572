"""Fitting a benchmark's token budget and its prompts into a model's context."""

from msgspec.structs import replace

from leaderboard.errors import LeaderboardError
from leaderboard.features.evaluate.candidates import Candidate
from leaderboard.harness import calls
from leaderboard.harness.calls import Arguments, Call
from leaderboard.scoring import conditions
from leaderboard.suites import Benchmark

_LEAST_PROMPT = 4096
"""The tokens that a suite's budget must leave for the prompt, in a context that is large enough."""
_VLLM_PROMPT = 8192


def fitted(call: Call, candidate: Candidate, benchmark: Benchmark, asked: Arguments, longest: int) -> Call:
    """Return the call with a token budget and a maximum length that fit the model's context.

    `asked` holds the user's generation settings. A suite's budget that is too large is lowered, but a user's raises an
    error. `longest` is the largest budget among the model's benchmarks: with one length for all of them, vLLM loads the
    model only once.
    """
    arguments = dict(call.arguments)
    generation = dict(call.generation)
    given_length = _given_length(arguments)
    context = candidate.context if given_length is None else given_length
    budget = conditions.budget(generation)
    is_asked = conditions.budget(asked) is not None
    if context and budget:
        if is_asked and budget >= context:
            raise LeaderboardError(
                f"{candidate.model.name}: a budget of {budget:,} tokens leaves no room for the prompt in its context "
                f"of {context:,}. Lower max_gen_toks in --gen-kwargs."
            )
        if not is_asked and context - budget < min(_LEAST_PROMPT, context // 4):
            budget = context - min(_LEAST_PROMPT, context // 2)
            generation["max_gen_toks"] = str(budget)
    if given_length is None:
        arguments |= _length_argument(call.backend, candidate, benchmark, budget, longest)
    # Truncation is allowed only at the model's own context limit, where the published boards truncated too.
    is_at_its_limit = "pretrained" in arguments and arguments.get("max_model_len", str(context)) == str(context)
    may_cut = bool(context) and is_at_its_limit and given_length is None and not is_asked
    return replace(call, arguments=arguments, generation=generation, may_cut=may_cut)


def _given_length(arguments: Arguments) -> int | None:
    for key in calls.LENGTHS:
        if arguments.get(key, "").isdecimal():
            return int(arguments[key])
    return None


def _length_argument(
    backend: str, candidate: Candidate, benchmark: Benchmark, budget: int | None, longest: int
) -> dict[str, str]:
    """Return the argument that tells the back end its maximum length, if it needs one."""
    context = candidate.context
    if backend == "vllm" and context:
        # vLLM reserves memory for the whole length, so keep it short. A perplexity benchmark gets the full context,
        # because the length sets the size of its windows.
        if benchmark.unbounded or (benchmark.generative and not budget):
            return {"max_model_len": str(context)}
        return {"max_model_len": str(min(context, max(budget or 0, longest) + _VLLM_PROMPT))}
    if candidate.is_cut_by_its_server and context:
        return {"max_length": str(context)}
    if calls.cuts_for_a_server(backend) and (context or not benchmark.unbounded):
        return {"max_length": str(context or calls.NO_LIMIT)}
    return {}
