"""Exporting a selection's rows as JSON, CSV, Markdown, Parquet or LaTeX. `import` can read all but LaTeX back."""

import csv
import io
from collections.abc import Mapping
from itertools import product
from typing import Any

import msgspec

from leaderboard.analysis.board_estimates import Estimates
from leaderboard.analysis.query.columns import WHOLE, Column, columns, described, plain
from leaderboard.analysis.query.selection import Selection
from leaderboard.analysis.standings import Standings
from leaderboard.errors import LeaderboardError
from leaderboard.present import latex, phrases
from leaderboard.present.blocks import Cell, Row, Table
from leaderboard.present.screens import listing as listing_screen
from leaderboard.store.parquet import parquet
from leaderboard.suites import Suite
from leaderboard.text import clean, guarded, listing, markdown, markdown_table, points

FORMATS = ("csv", "json", "parquet", "markdown", "latex")


def table(selection: Selection, limit: int | None = None, estimates: bool = False) -> dict[str, list[Any]]:
    """Return the selection as flat columns.

    A benchmark has `KEY` (normalized), `KEY_raw`, `KEY_stderr` and `KEY_comparable`. If averages use estimates,
    `estimated` names those benchmarks, and `KEY_estimate_raw`, `_normalized`, `_low` and `_high` hold the estimates.
    With `estimates`, these four are filled in for every missing score.
    """
    standings, ranking, rows = selection.standings, selection.ranking, selection.order[:limit]

    def stored(*names: str) -> dict[str, list[Any]]:
        return {name: plain(standings.columns[name][rows], whole=name in WHOLE) for name in names}

    flat = stored("id") | {"rank": plain(ranking.rank[rows], whole=True)} | stored("model", "precision", "source")
    flat |= {name: plain(getattr(ranking, name)[rows]) for name in ("average", "stderr", "low", "high")}
    flat |= {name: plain(getattr(ranking, name)[rows], whole=True) for name in ("best", "worst")}
    if selection.has_own_weights:
        flat["move"] = plain(selection.values("move")[rows], whole=True)
        flat["weights"] = [weights_text(selection)] * len(rows)
    used = {key: selection.estimates(key) for key in standings.estimates.filled if selection.view.weights[key]}
    if used:
        flat["estimated"] = [" ".join(key for key in used if used[key].low[at] >= 0) or None for at in rows]
    for suffix, scores in (("", standings.normalized), ("_raw", standings.raw), ("_stderr", standings.stderr)):
        flat |= {key + suffix: plain(values[rows]) for key, values in scores.items()}
    flat |= {f"{key}_comparable": plain(values[rows]) for key, values in standings.comparable.items()}
    flat |= {key: plain(values[rows]) for key, values in standings.topics.items()}
    if "evidence" not in standings.suite.benchmarks:
        flat |= stored("evidence")
    for field, key in product(("status", "url"), standings.raw):
        if (cells := standings.columns.get(f"{field}:{key}")) is not None:
            flat[f"{key}_{field}"] = plain(cells[rows])
    for key, own in (standings.estimates.of_empty_cells if estimates else used).items():
        flat |= {f"{key}_estimate_{field}": plain(values[rows]) for field, values in own._asdict().items()}
    for name in ("measured", "vram"):
        if name in columns(standings.suite) and name not in flat:
            flat[name] = plain(selection.values(name)[rows], whole=name == "measured")
    return flat | stored(*(name for name in described(standings) if name not in flat))


def weights_text(selection: Selection) -> str:
    return " ".join(f"{key}={weight:g}" for key, weight in selection.view.weights.items())


def objects(selection: Selection, limit: int | None = None, estimates: bool = False) -> list[dict[str, Any]]:
    flat = table(selection, limit, estimates)
    rows = [dict(zip(flat, values, strict=True)) for values in zip(*flat.values(), strict=True)]
    for row in rows:
        scores = {
            key: {
                "raw": row.pop(f"{key}_raw"),
                "normalized": row.pop(key),
                "stderr": row.pop(f"{key}_stderr"),
                "comparable": row.pop(f"{key}_comparable"),
            }
            for key in selection.standings.suite.benchmarks
        }
        row["benchmarks"] = {key: s for key, s in scores.items() if s["raw"] is not None or s["normalized"] is not None}
        if topics := selection.standings.suite.topics:
            row["topics"] = {t.name: score for key, t in topics.items() if (score := row.pop(key)) is not None}
        if keys := [key for key in scores if f"{key}_estimate_low" in row]:
            every = {key: {field: row.pop(f"{key}_estimate_{field}") for field in Estimates._fields} for key in keys}
            row["estimates"] = {key: own for key, own in every.items() if own["low"] is not None}
    return rows


def render(selection: Selection, format: str, limit: int | None = None, estimates: bool = False) -> bytes:
    if format not in FORMATS:
        raise LeaderboardError(f"There is no format '{clean(format, 40)}'. Choose from {listing(FORMATS)}.")
    if format == "json":
        return msgspec.json.encode(objects(selection, limit, estimates)) + b"\n"
    flat = table(selection, limit, estimates)
    if format == "parquet":
        return parquet(flat)
    suite, beside = selection.standings.suite, _beside(selection, limit)
    weights = phrases.weighting(suite, selection.view.weights, selection.has_own_weights)
    if format == "markdown":
        notes = f"{markdown(weights)}\n\n" if selection.has_own_weights else ""
        return (notes + _markdown(flat, suite, beside)).encode()
    if format == "latex":
        labels, mean = names(selection, limit), selection.label("average")
        cells, caption = for_a_paper(suite, flat, labels, beside, is_raw=selection.view.raw, mean=mean)
        sentences = (caption, weights, selection.standings.labels.evidence_line)
        return latex.table(cells, " ".join(filter(None, sentences))).encode()
    return as_csv(flat)


def _beside(selection: Selection, limit: int | None) -> dict[Column, list[str]]:
    """Return the columns that `list` shows besides the scores, such as a price or what it is sorted by."""
    suite = selection.standings.suite
    skipped = {"rank", "precision", "average", *suite.benchmarks, *suite.topics}
    shown = [column for column in listing_screen.terminal_columns(selection) if column.key not in skipped]
    rows = listing_screen.entry_rows(selection, shown, selection.order[:limit].tolist()) if shown else []
    return {column: [row.cells[column.key].text for row in rows] for column in shown}


def as_csv(flat: dict[str, list[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [flat, *(map(guarded, row) for row in zip(*flat.values(), strict=True))]
    )
    return text.getvalue().encode()


def _markdown(flat: dict[str, list[Any]], suite: Suite, beside: dict[Column, list[str]]) -> str:
    texts, apart = _for_reading(flat, suite)
    texts |= {column.key: cells for column, cells in beside.items() if column.key not in texts}
    texts |= {name: [str(guarded(text)) for text in texts[name]] for name in ("model", *apart)}
    return markdown_table(
        [*texts], zip(*texts.values(), strict=True), left=[1, *([*texts].index(name) for name in apart)]
    )


def for_a_paper(
    suite: Suite,
    flat: dict[str, list[Any]],
    labels: list[str],
    beside: Mapping[Column, list[str]] | None = None,
    *,
    is_raw: bool = False,
    mean: str = "Average",
) -> tuple[Table, str]:
    """Return a table and caption for a paper, from the flat columns of `table`, rounded and all on one scale."""
    texts, _ = _for_reading(flat, suite)
    # Averages are always of the scores that the board ranks by.
    unit = " (normalized)" if is_raw and not suite.is_raw else ""
    by_title = {"Rank": texts["rank"], "Model": labels, mean + unit: texts["average"]}
    by_title |= {column.label: cells for column, cells in (beside or {}).items()}
    for key, topic in suite.shown_topics.items():
        by_title[f"{topic.label} (topic){unit}"] = texts[key]
    shown = [benchmark for key, benchmark in suite.benchmarks.items() if key in suite.overview]
    for benchmark in shown:
        key, is_as_measured = benchmark.key, is_raw or benchmark.unbounded
        cells = texts[key]
        if is_as_measured:
            cells = [points(None if raw is None else raw * benchmark.raw_scale) for raw in flat[f"{key}_raw"]]
        is_marked = (
            ok is False or short for ok, short in zip(flat[f"{key}_comparable"], flat["provisional"], strict=True)
        )
        title = phrases.with_direction(benchmark) if is_as_measured else benchmark.label
        by_title[title] = [
            f"{text}*" if text.replace(".", "").isdecimal() and mark else text
            for text, mark in zip(cells, is_marked, strict=True)
        ]
    scores = [text for cells in [*by_title.values()][2:] for text in cells]
    scale = "Raw scores" if is_raw or suite.is_raw else "Normalized scores, from random guessing (0) to perfect (100),"
    sentences = [f"{scale} on {suite.name}."]
    if unbounded := [benchmark.label for benchmark in shown if benchmark.unbounded]:
        sentences.append(f"In their own unit, and not averaged: {listing(unbounded)}.")
    if mean == "Average" and (unweighted := [b.label for b in shown if not (b.weight or b.unbounded)]):
        sentences.append(f"Not averaged: {listing(unweighted)}.")
    if any("↓" in title for title in by_title):
        sentences.append("↓ means that lower is better.")
    if any(text[:1] in "≈≥<>" for text in scores if text):
        sentences.append(phrases.MARKS)
    if any(text.endswith("*") for text in scores):
        sentences.append("* marks a run that is shortened or not comparable.")
    rows = [Row([Cell(text or "–") for text in cells]) for cells in zip(*by_title.values(), strict=True)]
    return Table([*by_title], rows, left=(1,)), " ".join(sentences)


def names(selection: Selection, limit: int | None = None) -> list[str]:
    """Return each row's name, with its set-up added if other rows have the same name."""
    return [_described(selection.standings, at) for at in selection.order[:limit]]


def _described(standings: Standings, at: int) -> str:
    has_namesake = len(standings.models.named(standings.columns["model"][at])) > 1
    return standings.labels.with_notes(at) + (f" ({standings.labels.set_up(at)})" if has_namesake else "")


def _for_reading(flat: dict[str, list[Any]], suite: Suite) -> tuple[dict[str, list[str]], list[str]]:
    """Return the columns as rounded text, and the names of the extra columns that describe each row's set-up."""
    benchmarks = suite.benchmarks
    apart = [
        name
        for name in (
            "precision",
            "chat_template",
            "quantization",
            "checkpoint",
            "variant",
            "step",
            "provisional",
            "estimated",
            "evidence",
        )
        if name not in benchmarks and any(flat.get(name, ()))
    ]
    barred = [
        f"{key}_comparable"
        for key in benchmarks
        if any(
            raw is not None and not ok for raw, ok in zip(flat[f"{key}_raw"], flat[f"{key}_comparable"], strict=True)
        )
    ]
    names = ["rank", "model", "average", *suite.shown_topics, *benchmarks, *(f"{key}_raw" for key in benchmarks)]
    names += [*apart, *barred]

    def cell(name: str, value: object) -> str:
        if isinstance(value, float):
            return f"{value:.{4 if name.endswith('_raw') else 2}f}"
        return "" if value is None else str(value)

    texts = {name: [cell(name, value) for value in flat[name]] for name in names}
    for at, names_estimated in enumerate(flat.get("estimated", ())):
        if names_estimated:
            is_bound = any(flat[f"{key}_estimate_normalized"][at] is None for key in names_estimated.split())
            texts["average"][at] = phrases.estimate(flat["average"][at], is_bound)
    for key in benchmarks:
        estimates = (flat.get(f"{key}_estimate_{field}", ()) for field in ("normalized", "low", "high"))
        for at, (value, low, high) in enumerate(zip(*estimates, strict=True)):
            if low is not None:
                texts[key][at] = phrases.bound(low, high) if value is None else f"≈{value:.1f}"
    return texts, apart
