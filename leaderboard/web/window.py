"""What the table draws: the rows on screen, already worded, and the state of its controls."""

from dataclasses import replace
from typing import Any

import numpy as np

from leaderboard.records import MODEL_TYPES
from leaderboard.scoring.standings import Positions, Standings
from leaderboard.store import filters
from leaderboard.store.columns import Column, columns, plain
from leaderboard.store.selection import Selection
from leaderboard.text import points

PAGE = 32
"""Rows in a reply: as many as the tallest table shows."""

_MODEL_FIELDS = (
    *("id", "model", "type", "official", "hub", "flagged", "flag_reason"),
    *("variant", "precision", "quantization", "source", "provisional"),
)

Cell = tuple[str, float | None, str | None]
"""Its text, how far its bar is filled, and why it is dimmed."""


def window(selection: Selection, offset: int = 0) -> dict[str, Any]:
    view, standings = selection.view, selection.standings
    known, wanted = columns(standings.suite), _wanted(selection)
    shown, pinned, body = _shown(selection, known), _pinned(selection), _body(selection)
    options = filters.options(standings)
    others = {key: selection.without(key) for key in options}
    return {
        "offset": offset,
        "length": len(body),
        "matching": len(selection.order),
        "all": len(standings),
        "ranked": selection.ranking.of,
        "sort": [view.sort, view.descending],
        "raw": view.raw,
        "columns": [
            {
                "key": c.key,
                "label": c.label,
                "kind": c.kind,
                "hint": c.hint,
                "descending": _as_shown(c, selection, known).descending,
                "raw": view.raw and c.key in standings.raw,
            }
            for c in shown
        ],
        "choices": [
            [c.key, c.label, c.key in wanted] for c in known.values() if c.kind not in ("rank", "model", "move")
        ],
        "weights": [[key, b.label, view.weights[key], b.weight] for key, b in standings.suite.benchmarks.items()],
        "filters": [
            [
                key,
                filters.FILTERS[key],
                [
                    [name, option.label, int(np.count_nonzero(option.mask & others[key]))]
                    for name, option in found.items()
                ],
            ]
            for key, found in options.items()
        ],
        "hidden": _hidden(selection, others),
        "hints": selection.hints
        + (["A pinned row is no longer on this board."] if len(pinned) < len(view.pins) else []),
        "pinned": _rows(selection, shown, known, pinned),
        "rows": _rows(selection, shown, known, body[offset : offset + PAGE]),
    }


def first_pages(selection: Selection, sorts: list[str]) -> dict[str, Any]:
    """For each `KEY:DIRECTION`, the positions on its first page; and the rows at those, each once."""
    known = columns(selection.standings.suite)
    orders = {
        sort: _body(replace(selection, view=replace(selection.view, sort=key, descending=way == "desc")))[:PAGE].tolist()
        for key in known
        for way in ("asc", "desc")
        if (sort := f"{key}:{way}") in sorts
    }
    positions = sorted({at for order in orders.values() for at in order})
    rows = _rows(selection, _shown(selection, known), known, np.array(positions, dtype=np.intp))
    return {"orders": orders, "rows": dict(zip(positions, rows, strict=True))}


def _wanted(selection: Selection) -> set[str]:
    moved = ["move"] if selection.ranking is not selection.standings.official else []
    return {"rank", "model", *selection.view.columns, *moved}


def _shown(selection: Selection, known: dict[str, Column]) -> list[Column]:
    keys = _wanted(selection) - ({"interval", "range"} if np.isnan(selection.ranking.stderr).all() else set())
    return [column for key, column in known.items() if key in keys]


def _pinned(selection: Selection) -> Positions:
    positions = selection.standings.positions
    return np.array([positions[pin] for pin in selection.view.pins if pin in positions], dtype=np.intp)


def _body(selection: Selection) -> Positions:
    return selection.order[~np.isin(selection.order, _pinned(selection))] if selection.view.pins else selection.order


def _hidden(selection: Selection, others: dict[str, Any]) -> list[tuple[list[str], str, int]]:
    """For each filter: the keys that clear it, its name, and how many matches it alone hides."""
    matching = len(selection.order)
    alone = [([key], filters.FILTERS[key], int(np.count_nonzero(others[key])) - matching) for key in selection.passing]
    together = int(np.count_nonzero(selection.searched)) - matching - sum(n for _, _, n in alone)
    return [item for item in (*alone, (list(selection.passing), "several filters", together)) if item[2]]


def _as_shown(column: Column, selection: Selection, known: dict[str, Column]) -> Column:
    return known.get(f"{column.key}_raw", column) if selection.view.raw else column


def _rows(selection: Selection, shown: list[Column], known: dict[str, Column], rows: Positions) -> list[dict[str, Any]]:
    cells = [_cells(selection, _as_shown(column, selection, known), rows) for column in shown]
    return [_model(selection.standings, at) | {"cells": own} for at, *own in zip(rows.tolist(), *cells, strict=True)]


def _model(standings: Standings, at: int) -> dict[str, Any]:
    value = {name: standings.columns[name][at] for name in _MODEL_FIELDS}
    names = standings.columns["model"]  # in alphabetical order, so namesakes are neighbours
    twin = any(
        names[other].casefold() == value["model"].casefold() for other in (at - 1, at + 1) if 0 <= other < len(names)
    )
    tags = {
        "flagged": value["flagged"] and (value["flag_reason"] or "Flagged on the published board"),
        value["variant"]: value["variant"] and "The mode that it ran in",
        value["precision"]: value["precision"]
        and (twin or value["quantization"])
        and (value["quantization"] or "Precision"),
        "local": value["source"] == "local" and "Imported here, not published",
        "provisional": value["provisional"] and "A shortened run, so it has no rank",
    }
    return {
        "id": value["id"],
        "name": value["model"],
        "type": value["type"] or "unknown",
        "typeLabel": MODEL_TYPES.get(value["type"], "Type unknown"),
        "official": value["official"],
        "hub": value["hub"],
        "tags": [[tag, hint] for tag, hint in tags.items() if hint],
    }


def _cells(selection: Selection, column: Column, rows: Positions) -> list[Cell]:
    standings, key = selection.standings, column.key.removesuffix("_raw")
    values = plain(selection.values(column.key)[rows])
    cells: list[Cell] = []
    for at, value in zip(rows.tolist(), values, strict=True):
        if value is None:
            cells.append(("–", None, "Not known"))
        elif column.kind == "score":
            shown = value * (standings.suite.benchmarks[key].raw_scale if key != column.key else 1)
            apart = key in standings.counted and np.isnan(standings.counted[key][at])
            cells.append(
                (
                    points(shown) + ("*" if apart else ""),
                    None if apart else round(shown / column.full, 3),
                    "Shortened or not comparable, so not ranked" if apart else None,
                )
            )
        else:
            cells.append((_text(selection, column, at, value), None, None))
    return cells


def _text(selection: Selection, column: Column, at: int, value: Any) -> str:
    match column.kind:
        case "rank" | "integer":
            return f"{value:,.0f}"
        case "move":
            return f"{'▲' if value > 0 else '▼'} {abs(value):,.0f}" if value else "="
        case "interval":
            return f"{'≈' if selection.standings.columns['approximate'][at] else ''}{value:.2f}"
        case "range":
            return f"{value:,.0f}–{selection.ranking.worst[at]:,.0f}"
        case "decimal":
            return f"{value:,.2f}"
    return MODEL_TYPES[value] if column.key == "type" else str(value)
