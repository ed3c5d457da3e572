"""A board of Epoch AI's own runs and Arena's ratings, with what other sources say of the same models."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from leaderboard.features.today import epoch, names, shipped
from leaderboard.features.today.joining import Prices, Ratings, Sizes
from leaderboard.model import Model
from leaderboard.records import ARENA, HUB_SIZES, PRICES, SIZES, CitedScore, Credit, Provenance, PublishedRows, Run
from leaderboard.suites import Suite

ARENA_PAGE = "https://huggingface.co/datasets/lmarena-ai/leaderboard-dataset"
_EPOCH = 'Epoch AI, "Capabilities & benchmarking" (CC BY 4.0)'
_CREDITS = {
    PRICES: Credit("Prices and context lengths", "models.dev (MIT)", "https://models.dev"),
    SIZES: Credit("Sizes of open models", 'Epoch AI, "Data on AI models" (CC BY 4.0)', "https://epoch.ai/data"),
    ARENA: Credit("Ratings and licences", "Arena (CC BY 4.0)", ARENA_PAGE),
}

Catalogues = Mapping[str, PublishedRows]


class Joined(NamedTuple):
    scores: list[CitedScore]
    credits: list[Credit]


def joined(suite: Suite, stored: PublishedRows | None, catalogues: Catalogues) -> Joined:
    """Return Epoch's scores and Arena's ratings, with each model's price and size filled in, and whom to credit."""
    rows = _with_pre_releases_joined(stored or shipped.scores(suite))
    pairs = described_models(rows, catalogues)
    by_id = {model.source_id: model for model, _ in pairs}
    scores = [replace(score, model=by_id[score.model.name]) for score in rows.cited]
    last_run = max((score.provenance.date[:10] for score in scores), default="")
    for model, rated in pairs:
        scores += _ratings(suite, model, rated) if rated else []
    credits = [Credit("Scores, index and release dates", _EPOCH, epoch.PAGE, last_run)]
    if not stored:
        credits = [
            Credit("Scores and release dates", _EPOCH, epoch.PAGE, last_run),
            Credit("Index", _EPOCH, epoch.PAGE, shipped.INDEX_DATE),
        ]
    models = list({id(score.model): score.model for score in scores}.values())
    return Joined(scores, credits + _catalogue_credits(models, catalogues))


def described_models(rows: PublishedRows, catalogues: Catalogues) -> list[tuple[Model, Run | None]]:
    """Return the models that Epoch ran or Arena rated, each with all that is known of it, and with Arena's row."""
    pairs = Ratings(catalogues[ARENA].runs, [run.model for run in rows.runs]).rated_models()
    prices, hub_sizes = Prices(catalogues[PRICES].runs), Sizes(catalogues[HUB_SIZES].runs)
    sizes = [Sizes(catalogues[SIZES].runs), Sizes(shipped.catalogue(SIZES).runs)]
    licences = {model.name: rated.model.license for model, rated in pairs if rated}
    efforts = Counter((model.name.casefold(), model.effort) for model, _ in pairs)
    described = []
    for model, rated in pairs:
        model = _with_price(model, prices.of(model))
        model = _with_licence(model, licences.get(model.name))
        model = _with_size(model, sizes, hub_sizes)
        is_unique = efforts[model.name.casefold(), model.effort] == 1
        variant = model.effort if is_unique else model.source_id
        described.append((replace(model, variant=variant, arena=rated.model.arena if rated else None), rated))
    return described


def _with_pre_releases_joined(rows: PublishedRows) -> PublishedRows:
    """Count the runs from before a model's release as runs of the released model, if Epoch has both."""
    ids = {run.model.source_id for run in rows.runs}
    scores = []
    for score in rows.cited:
        released = score.model.name.replace(names.PRE_RELEASE, "")
        if released != score.model.name and released in ids:
            source = replace(score.provenance, notes=f"Run before the release, as {score.model.name}")
            score = replace(score, model=Model(released), provenance=source)
        scores.append(score)
    scored = {score.model.name for score in scores}
    return replace(rows, runs=tuple(run for run in rows.runs if run.model.source_id in scored), cited=tuple(scores))


def _with_price(model: Model, row: Run | None) -> Model:
    if not row:
        return model
    listed = row.model
    return replace(
        model,
        open_weights=listed.open_weights if model.open_weights is None else model.open_weights,
        price_input=listed.price_input,
        price_output=listed.price_output,
        context=listed.context,
    )


def _with_licence(model: Model, on_arena: str | None) -> Model:
    """Arena names the licence. Where it does not, Epoch's kind of terms stays, such as `restricted use`."""
    if not on_arena:
        return model
    licence = names.licence(on_arena)
    is_open = licence != "proprietary"
    if model.open_weights not in (None, is_open):
        return model
    return replace(model, license=licence, open_weights=is_open)


def _with_size(model: Model, epochs_sizes: Sequence[Sizes], hub_sizes: Sizes) -> Model:
    if model.open_weights is False:
        return model
    for sizes in epochs_sizes:
        if listed := sizes.of(model):
            return replace(model, params=listed)
    if on_the_hub := hub_sizes.of(model):
        return replace(model, params=on_the_hub, size_from="the Hub")
    at_its_source, _ = names.split_effort(model.source_id or "")
    if model.open_weights:
        return model.sized_by_name(model.name, at_its_source)
    return model.sized_by_name(at_its_source)


def _ratings(suite: Suite, model: Model, rated: Run) -> list[CitedScore]:
    source = Provenance("independent", ARENA_PAGE, rated.date or "")
    scores = []
    for key, benchmark in suite.ratings.items():
        if (figure := rated.figures.get(benchmark.arena)) and figure.raw is not None:
            scores.append(CitedScore(model, key, figure.raw, source, is_raw=True, stderr=figure.stderr))
    return scores


def _catalogue_credits(models: Sequence[Model], catalogues: Catalogues) -> list[Credit]:
    """Return the credit for each catalogue, dated by its latest row, with the models that it has nothing for."""
    lacking = {
        PRICES: [model for model in models if model.price_input is None],
        SIZES: [model for model in models if model.open_weights and (model.params is None or model.size_from)],
        ARENA: [model for model in models if model.arena is None],
    }
    credits = []
    for key, credit in _CREDITS.items():
        unjoined = tuple(sorted(model.source_id or "" for model in lacking[key]))
        credits.append(replace(credit, date=latest_date(catalogues[key]), unjoined=unjoined))
    if older := {run.file for run in catalogues[PRICES].runs if run.file}:
        credits.append(replace(_CREDITS[PRICES], figures="Prices that the latest list lacks", date=min(older)))
    return credits


def latest_date(catalogue: PublishedRows) -> str:
    return max((run.date or "" for run in catalogue.runs), default="")
