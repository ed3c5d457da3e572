"""Whether a submitted model can be evaluated. Every failure is reported, not just the first."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from leaderboard.hub.client import Hub, HubError
from leaderboard.readers.decode import mapping, word
from leaderboard.records import HUB_ID, MODEL_TYPES, Model
from leaderboard.submissions.requests import PRECISIONS, WEIGHT_TYPES
from leaderboard.text import clean, listing

MAX_BILLIONS_AT_16_BITS = 100
_REVISION = re.compile(r"\w[\w./-]{0,199}", re.ASCII)


@dataclass(frozen=True)
class _Repo:
    """What the checks need to know of a model on the Hub."""

    name: str
    sha: str
    files: set[str]
    params: float | None
    license: str | None
    config: Any
    tokenizer: Any


def form_problems(model: Model) -> list[str]:
    """Fields end up in a worker's command, so each must match a pattern that has no room for an argument."""
    problems = []
    if not HUB_ID.fullmatch(model.name):
        problems.append(f"Model: '{clean(model.name, 100)}' is not a Hub name. Write it as ORG/NAME.")
    if not _REVISION.fullmatch(model.revision or "") or ".." in (model.revision or ""):
        problems.append("Revision: give a branch, a tag or a commit, in letters, digits and . _ - / only.")
    for label, value, known in (
        ("Precision", model.precision, PRECISIONS),
        ("Type", model.type, MODEL_TYPES),
        ("Weights", model.weight_type, WEIGHT_TYPES),
    ):
        if value not in known:
            problems.append(f"{label}: choose from {listing(known)}.")
    if (model.base_model or model.weight_type in ("adapter", "delta")) and not HUB_ID.fullmatch(model.base_model or ""):
        problems.append("Base model: give its Hub name, as ORG/NAME. Adapter and delta weights need one.")
    return problems


def check(hub: Hub, model: Model) -> tuple[Model, list[str]]:
    """The model pinned to its commit and described from the Hub, and all that is wrong with it."""
    problems = form_problems(model)
    added = model.weight_type in ("adapter", "delta")
    own = base = None
    if not any(problem.startswith(("Model", "Revision")) for problem in problems):
        own = _fetch(hub, "Model", model.name, model.revision, problems)
    if added and HUB_ID.fullmatch(model.base_model or ""):
        base = _fetch(hub, "Base model", model.base_model or "", None, problems)
    if own and not own.license:
        problems.append("Licence: the model card states none. Add `license:` to the metadata of its README.md.")
    if own and "README.md" not in own.files:
        problems.append("Model card: there is no README.md. Add one that says how the model was made.")
    for repo in filter(None, (own, base)):
        if "auto_map" in repo.config or "auto_map" in repo.tokenizer:
            problems.append(f"Remote code: {repo.name} loads code of its own (auto_map), which workers never run.")
    loaded = base if added else own
    if loaded:
        limit = MAX_BILLIONS_AT_16_BITS * 16 / PRECISIONS.get(model.precision or "", 16)
        if not loaded.params:
            problems.append(f"Size: that of {loaded.name} is unknown. Upload its weights as safetensors.")
        elif loaded.params > limit:
            problems.append(
                f"Size: {loaded.params:.1f}B is over the limit of {limit:g}B at {model.precision}. "
                "Quantized, it may fit."
            )
        if model.chat_template and not (loaded.tokenizer.get("chat_template") or "chat_template.jinja" in loaded.files):
            problems.append(f"Chat template: {loaded.name} has none. Add one to its tokenizer, or submit without.")
    if own:
        model = replace(model, name=own.name, revision=own.sha, license=own.license, available=True)
    if loaded:
        architectures = loaded.config.get("architectures")
        first = architectures[0] if isinstance(architectures, list) and architectures else None
        model = replace(model, params=loaded.params, architecture=word(first))
    return model, problems


def _fetch(hub: Hub, label: str, name: str, revision: str | None, problems: list[str]) -> _Repo | None:
    gated = f"{label}: {name} is gated, so a worker cannot download it. Submit an open copy."
    try:
        info = hub.model(name, revision)
        if info.gated:
            problems.append(gated)
        files = {file.rfilename for file in info.siblings or ()}
        config = dict(mapping(info.config))
        tokenizer = dict(mapping(config.get("tokenizer_config")))
        for file, values in (("config.json", config), ("tokenizer_config.json", tokenizer)):
            if file in files and not info.gated:
                with suppress(ValueError, RecursionError):
                    values.update(mapping(json.loads(hub.read(name, file, info.sha, "model", limit=2**24))))
    except HubError as error:
        explained = {
            "missing": f"{label}: {name} is not on the Hub, or is private. Check the spelling.",
            "revision": f"Revision: {name} has no revision '{revision}'. Give a branch, a tag or a commit.",
            "gated": gated,
        }
        problems.append(explained.get(error.kind, f"{label} not checked. {error}"))
        return None
    licence = info.card_data.get("license") if info.card_data else None
    return _Repo(
        name=info.id if HUB_ID.fullmatch(info.id) else name,
        sha=info.sha or "",
        files=files,
        params=info.safetensors.total / 1e9 if info.safetensors else None,
        license=word(licence[0] if isinstance(licence, list) and licence else licence),
        config=config,
        tokenizer=tokenizer,
    )
