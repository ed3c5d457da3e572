"""A plain table of scores, our own exports included: from its cells to runs, with a note on all that is left out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from leaderboard.errors import LeaderboardError
from leaderboard.readers.decode import NotResults, ScaleUnclear, Unscored
from leaderboard.readers.input_file import InputFile
from leaderboard.readers.scale import Guess
from leaderboard.readers.tables import extract, figures, layouts, namesakes
from leaderboard.readers.tables.extract import FoundTable
from leaderboard.readers.tables.figures import Reading
from leaderboard.readers.tables.headers import Headers, bare_name, shots_for_all, stated_shots
from leaderboard.readers.tables.layouts import ModelScores
from leaderboard.records import Run, Scale
from leaderboard.text import clean, listing

_MOST_NAMED = 300


@dataclass
class Document:
    """Collects the scores and errors from all the tables in one file."""

    source: InputFile
    is_card: bool = False
    """In a model card, a table with an unclear scale is skipped if another has scores. Other files are refused."""
    readings: list[Reading] = field(default_factory=list)
    unrelated: list[str] = field(default_factory=list)
    failures: list[tuple[str, LeaderboardError]] = field(default_factory=list)

    def add(
        self, table: FoundTable, scale: Scale | None = None, change: Callable[[ModelScores], ModelScores] | None = None
    ) -> None:
        """Read one table. If it fails, the other tables are still read. Pass `scale` if the table's origin fixes it."""
        headers, mistakes = Headers(self.source.options.suites), list[str]()
        name = f"line {table.line:,}" + (f" ({clean(table.heading, 40)})" if table.heading else "")
        try:
            rows = [change(row) if change else row for row in layouts.by_model(table, self.source, headers, mistakes)]
            rows = [_with_shots_of_heading(row, headers) for row in rows]
            reading = figures.read(rows, self.source, headers, scale, table.footnotes)
        except LeaderboardError as error:
            self.failures.append((name, error))
            return
        if reading.runs or reading.mistakes or any(map(headers.is_benchmark, table.grid.header)) or not rows:
            reading.mistakes[:0] = mistakes
        self.readings.append(reading)
        self.unrelated += (
            [] if reading.runs or reading.mistakes or any(h.mismatch for h in reading.left_out) else [name]
        )

    @property
    def runs(self) -> list[tuple[ModelScores, Run]]:
        return [run for reading in self.readings for run in reading.runs]

    def finish(self, runs: list[tuple[ModelScores, Run]]) -> Iterator[Run | Guess | str]:
        """Yield the runs and the notes. If there are no scores, raise an error that says why."""
        suite, readings = self.source.options.suites[0], self.readings
        mistakes = list(dict.fromkeys(mistake for reading in readings for mistake in reading.mistakes))
        useful = [r for r in readings if r.runs or any(h.mismatch for h in r.left_out)] if runs else readings
        by_name = {bare_name(h.title).replace("_", ""): h for reading in useful for h in reading.left_out}
        left_out = sorted(by_name.values(), key=lambda header: not header.mismatch)
        titles = listing((f"{h.title} ({h.mismatch})" if h.mismatch else h.title for h in left_out), _MOST_NAMED)
        errors = [error for _, error in self.failures]
        questions = [error for error in errors if isinstance(error, ScaleUnclear) and error.is_vital]
        if (errors and not runs) or (questions and not self.is_card):
            raise [*questions, *errors][0]
        if not runs and mistakes:
            raise LeaderboardError(" ".join(mistakes[:5]))
        if not runs and not left_out:
            raise NotResults("it has no table of scores, or no score under a benchmark's name. Fill in at least one.")
        if not runs:
            raise (Unscored if any(h.mismatch for h in left_out) or not self.source.in_folder else NotResults)(
                f"no column is named for a benchmark, nor any row; it has {titles}. Name them as {suite.name} does "
                f"({listing(suite.benchmarks)}). `leaderboard suite init FILE` drafts a board for other benchmarks."
            )
        yield from namesakes.kept_apart(runs, Headers(self.source.options.suites))
        yield from dict.fromkeys(note for reading in readings for note in reading.notes)
        yield from _left_out(mistakes)
        yield from (f"left out the table at {name}: {error}" for name, error in self.failures)
        if left_out:
            yield f"left out, since they are not benchmarks of {suite.name}: {titles}."
        if self.unrelated and not self.source.options.drafting:
            which = "table at" if len(self.unrelated) == 1 else "tables at"
            yield f"left out the {which} {listing(self.unrelated, _MOST_NAMED)}, with no benchmark of {suite.name}."


def matches(source: InputFile) -> bool:
    return extract.has_any(source)


def read(source: InputFile) -> Iterator[Run | Guess | str]:
    found, document = extract.find(source), Document(source)
    for number, table in enumerate(found, 1):
        is_unheaded = len(found) > 1 and (not table.heading or sum(t.heading == table.heading for t in found[:200]) > 1)
        document.add(table, change=partial(_numbered, number) if is_unheaded else None)
        # A workbook's later sheets often hold sources and statistics under the same headers.
        if source.sheets and source.options.drafting and document.runs:
            break
    return document.finish(document.runs)


def _with_shots_of_heading(scores: ModelScores, headers: Headers) -> ModelScores:
    if (shots := shots_for_all(scores.heading)) is None:
        return scores
    cells = []
    for title, cell in scores.cells:
        with_shots = f"{title} ({shots}-shot)"
        is_silent = stated_shots(title) is None and headers.is_benchmark(with_shots)
        cells.append((with_shots if is_silent else title, cell))
    return scores._replace(cells=cells)


def _numbered(number: int, scores: ModelScores) -> ModelScores:
    return scores._replace(heading=f"{scores.heading} table {number}".strip())


def _left_out(mistakes: list[str]) -> Iterable[str]:
    yield from (f"left out {mistake}" for mistake in mistakes[:_MOST_NAMED])
    if len(mistakes) > _MOST_NAMED:
        yield f"left out {len(mistakes) - _MOST_NAMED:,} more cells or rows like these."
