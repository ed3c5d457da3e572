"""The published scores bundled with the package. They are shown until the full table is synced or imported."""

import csv
from pathlib import Path

from msgspec.structs import replace

from leaderboard.environment import shipped
from leaderboard.readers import grid
from leaderboard.readers.formats import arena
from leaderboard.readers.input_file import InputFile, Options
from leaderboard.readers.tables import plain
from leaderboard.readers.tables.extract import FoundTable
from leaderboard.readers.tables.metadata import Describer
from leaderboard.records import PUBLISHED, Ratings, Run
from leaderboard.scoring.measurements import Measurement
from leaderboard.scoring.normalize import from_figure
from leaderboard.sources.source import Figures, Stored
from leaderboard.suites import DEFAULT_SUITE, Suite


def figures(suite: Suite, _: Stored) -> Figures:
    measurements = []
    for row in rows(suite):
        for key, benchmark in suite.benchmarks.items():
            if figure := row.figures.get(key):
                score = from_figure(benchmark, replace(figure, provenance=PUBLISHED))
                measurements.append(Measurement(row.model, key, score.raw, score, PUBLISHED))
    return Figures(measurements)


def rows(suite: Suite) -> list[Run]:
    """Return a suite's starter rows. A custom suite has none, unless it reuses a built-in key and benchmarks."""
    if suite.key == "arena" or not (path := shipped(f"data/starter/{suite.key}.csv")).exists():
        return []
    if suite.key == "zero-shot" and not suite.published:  # a user's own suite, from before this one was built in
        return []
    table = _grid(path)
    if not any(map(suite.find, table.columns)):
        return []
    # Only the default suite's starter describes its models.
    described = _grid(shipped(f"data/starter/{DEFAULT_SUITE}.csv"))
    known = {model.name: model for model in map(Describer(described), described.rows())}
    document = plain.Document(InputFile(path.name, {}, Options([suite])))
    document.add(FoundTable(table), "raw")
    runs = [run for _, run in document.runs]
    if suite.key != DEFAULT_SUITE:
        # Precision, chat template and date describe the model's run on the default suite, so they are dropped.
        models = (known.get(run.model.name) or run.model.sized_by_name(run.model.name) for run in runs)
        runs = [
            replace(run, model=replace(model, precision=None, chat_template=None, submitted=None, link=run.model.link))
            for run, model in zip(runs, models, strict=True)
        ]
    return runs


def ratings() -> Ratings:
    return arena.read(_grid(shipped("data/starter/arena.csv")))


def _grid(path: Path) -> grid.Grid:
    header, *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
    return grid.Grid(header, lambda: enumerate(rows, 2), len(rows))
