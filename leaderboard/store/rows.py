"""Putting scored entries into the database's tables."""

from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import duckdb
import msgspec
import numpy as np
from msgspec.structs import asdict, astuple
from numpy.typing import NDArray

from leaderboard.model import Model
from leaderboard.readers.locations import shown
from leaderboard.records import PUBLISHED, PublishedRows
from leaderboard.scoring import published
from leaderboard.scoring.entries import Entry
from leaderboard.suites import Suite

Connection = duckdb.DuckDBPyConnection
MODEL_COLUMNS = {field: "model" if field == "name" else field for field in Model.__struct_fields__}
"""The column of `entries` that holds each field."""
_CHUNK = 10_000


class Scored(NamedTuple):
    unit: str
    suite: str
    entry: Entry
    runs: str = ""
    """The ids of the entry's runs, separated by spaces."""


def insert(db: Connection, table: str, rows: Iterable[Sequence[Any]]) -> None:
    remaining = iter(rows)
    while chunk := list(islice(remaining, _CHUNK)):
        insert_columns(db, table, dict(zip(db.table(table).columns, zip(*chunk, strict=True), strict=True)))


def insert_columns(db: Connection, table: str, columns: Mapping[str, Sequence[Any]], **same_for_all: object) -> None:
    """Insert columns by passing them as JSON, which is 100 times faster than executemany and needs no pandas."""
    kinds = dict(zip(db.table(table).columns, db.table(table).types, strict=True))
    values = [f"""unnest(from_json(?, '["{kinds[name]}"]'))""" for name in columns] + ["?"] * len(same_for_all)
    names = ", ".join(f'"{name}"' for name in (*columns, *same_for_all))
    parameters = [*map(as_json, columns.values()), *same_for_all.values()]
    db.execute(f"INSERT INTO {table} ({names}) SELECT {', '.join(values)}", parameters)


def _insert_arrays(db: Connection, table: str, columns: Mapping[str, NDArray[Any]], **same_for_all: object) -> None:
    """Insert columns of NumPy arrays. DuckDB reads them directly, and treats NaN as NULL."""
    db.register("arrays", columns)
    values = ", ".join(["*", *(f'${name} AS "{name}"' for name in same_for_all)])
    db.execute(f"INSERT INTO {table} BY NAME SELECT {values} FROM arrays", same_for_all)
    db.unregister("arrays")


def insert_named(db: Connection, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows given as mappings. Keys that are not columns of the table are ignored."""
    if rows:
        insert_columns(db, table, {name: [row[name] for row in rows] for name in db.table(table).columns})


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def insert_entries(db: Connection, scored: Iterable[Scored]) -> None:
    entries: list[dict[str, Any]] = []
    scores: list[dict[str, Any]] = []
    subtasks: list[dict[str, Any]] = []

    def flush() -> None:
        for table, rows in (("entries", entries), ("scores", scores), ("subtasks", subtasks)):
            insert_named(db, table, rows)
            rows.clear()

    for unit, suite, entry, runs in scored:
        model, keys = shown(entry.model), {"unit": unit, "suite": suite, "entry": entry.id}
        average, stderr = (None, None) if entry.provisional else (entry.average.value, entry.average.stderr)
        entries.append(
            keys
            | {"id": entry.id, "source": entry.source, "evidence": entry.evidence, "runs": runs}
            | {"average": average, "stderr": stderr, "provisional": entry.provisional, "hub": entry.model.hub_id}
            | {column: getattr(model, field) for field, column in MODEL_COLUMNS.items()}
        )
        doubted = entry.doubted
        for key, score in entry.scores.items():
            cell = keys | {"benchmark": key}
            scores.append(cell | asdict(score) | asdict(score.provenance) | {"doubted": key in doubted})
            subtasks += [cell | asdict(part) | {"subtask": part.name} for part in score.subtasks if part.name]
        if len(scores) + len(subtasks) > _CHUNK:
            flush()
    flush()


def insert_table(
    db: Connection, unit: str, suite: Suite, parts: Iterable[PublishedRows], hidden: Container[str]
) -> None:
    """Insert a published table a column at a time, since it may be too long to go through `insert_entries`."""
    row_ids, keys = published.RowIds(), {"unit": unit, "suite": suite.key}
    for part in parts:
        rows = {row_id: row for row in part.runs if (row_id := row_ids(row.model)) not in hidden}
        ids, models = np.array(list(rows), object), [row.model for row in rows.values()]
        columns, ranking = published.score_table(suite, list(rows.values()))
        entries = _filled_columns(models)
        entries |= {"id": ids.tolist(), "hub": [model.hub_id for model in models]}
        entries |= {"average": ranking.average.tolist(), "stderr": ranking.stderr.tolist()}
        insert_columns(
            db, "entries", entries, **keys, source="published", evidence="published", provisional=False, runs=""
        )
        for key, column in columns.items():
            has_score = ~np.isnan(column.normalized if key in suite.bounded else column.raw)
            numbers = {name: getattr(column, name) for name in ("raw", "normalized", "stderr", "low", "high")}
            scores = {name: values[has_score] for name, values in (numbers | {"entry": ids}).items()}
            flags = {"comparable": True, "limited": False, "doubted": False, "approximate": column.approximate}
            if has_score.any():
                _insert_arrays(db, "scores", scores, **keys, **flags, **asdict(PUBLISHED), benchmark=key)


def _filled_columns(models: list[Model]) -> dict[str, Sequence[Any]]:
    """Return the models' fields by column, without those that no model has."""
    filled: dict[str, Sequence[Any]] = {}
    for column, values in zip(MODEL_COLUMNS.values(), zip(*map(astuple, models), strict=True), strict=False):
        if values.count(None) < len(values):
            filled[column] = values
    return filled
