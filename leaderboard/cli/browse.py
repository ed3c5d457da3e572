"""`list`, `show`, `compare` and `correlate`: reading the board."""

import sys
from typing import Annotated, Any, Literal

import typer

from leaderboard.cli import display
from leaderboard.cli.common import EntryName, Format, Search, SuiteKey, opened, print_json, say, table, write
from leaderboard.phrases import Cells, span
from leaderboard.suites import DEFAULT_SUITE
from leaderboard.text import points

app = typer.Typer()
Raw = Annotated[bool, typer.Option("--raw", help="Use raw scores rather than normalized ones.")]
_TABLE_ROWS = 20


@app.command("list")
def list_(
    search: Search = "",
    sort: Annotated[str, typer.Option(metavar="COLUMN", help="Best first, or say how: params:asc.")] = "rank",
    weights: Annotated[str, typer.Option(metavar="KEY=2,KEY=0", help="Your own average; 0 drops a benchmark.")] = "",
    filters: Annotated[
        list[str] | None,
        typer.Option("--filter", metavar="type=chat,merge", help="As on the page; can be repeated."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=0, help=f"For a table {_TABLE_ROWS} by default, else all.")] = None,
    raw: Raw = False,
    suite: SuiteKey = DEFAULT_SUITE,
    format: Annotated[Literal["table", "json", "csv", "markdown", "parquet"], typer.Option()] = "table",
) -> None:
    """List the board."""
    from leaderboard.store import export
    from leaderboard.store.view import View

    if format == "parquet" and sys.stdout.isatty():
        raise typer.BadParameter("Parquet is binary: add > board.parquet", param_hint="--format")
    chosen = dict(text.partition("=")[::2] for text in filters or ())
    with opened() as board:
        selection = board.select(View.query(suite, search, sort, weights, chosen) | {"scale": "raw" if raw else ""})
    for hint in selection.hints:
        say(hint)
    if format != "table":
        write(export.render(selection, format, limit))
        return
    benchmarks, rows = (
        selection.standings.suite.benchmarks,
        export.objects(selection, _TABLE_ROWS if limit is None else limit),
    )
    moved = ["Move"] if selection.ranking is not selection.standings.official else []

    def cell(row: dict[str, Any], key: str) -> str:
        score = row["benchmarks"].get(key, {})
        value = score.get("raw") and score["raw"] * benchmarks[key].raw_scale if raw else score.get("normalized")
        return points(value) + ("*" if score and not score["comparable"] else "")

    cells = [
        [
            f"{row['rank']:,}" if row["rank"] else "–",
            row["model"]
            + "".join(
                f" ({tag})"
                for tag in (
                    row["variant"],
                    row["source"] == "local" and "local",
                    row["flagged"] and "flagged",
                )
                if tag
            ),
            row["precision"] or "–",
            points(row["average"]),
            *(f"{row['move']:+,}" if row["move"] else "" for _ in moved),
            *(cell(row, key) for key in benchmarks),
            row["id"],
        ]
        for row in rows
    ]
    table(
        Cells(
            ["#", "Model", "Precision", "Average", *moved, *(b.label for b in benchmarks.values()), "Id"],
            cells,
        ),
        left=(1, 2),
    )
    barred = " * is not comparable." if any(text.endswith("*") for row in cells for text in row[3:]) else ""
    say(f"Showing {len(rows):,} of {len(selection.order):,} matching. {selection.standings.description}.{barred}")


@app.command()
def show(
    entry: EntryName,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the arithmetic, as far as subtasks are known.")
    ] = False,
    subtasks: Annotated[
        bool, typer.Option("--subtasks", help="Fetch a published row's subtasks from the Hub.")
    ] = False,
    suite: SuiteKey = DEFAULT_SUITE,
    format: Format = "table",
) -> None:
    """Show one entry in full."""
    with opened() as board:
        found = board.show(entry, subtasks=subtasks, suite=suite)
    if format == "json":
        print_json(found)
    else:
        display.details(board.snapshot().suites[suite], found, explain or subtasks)


@app.command()
def compare(
    entries: Annotated[list[str], typer.Argument(metavar="ENTRY|PATH...", help="Two to six.")],
    suite: SuiteKey = DEFAULT_SUITE,
    format: Format = "table",
) -> None:
    """Compare entries or results files, and tell differences from noise."""
    if not 2 <= len(entries) <= 6:
        raise typer.BadParameter("give two to six entries or paths")
    with opened() as board:
        found = board.compare(*entries, suite=suite)
    if format == "json":
        print_json(found)
    else:
        display.comparison(board.snapshot().suites[suite], found, subtasks=len(entries) == 2)


@app.command()
def correlate(
    method: Annotated[Literal["pearson", "spearman"], typer.Option()] = "pearson",
    search: Search = "",
    raw: Raw = False,
    intervals: Annotated[bool, typer.Option("--intervals", help="List each pair with its n and 95% interval.")] = False,
    suite: SuiteKey = DEFAULT_SUITE,
    format: Format = "table",
) -> None:
    """Correlate benchmarks across models."""
    from leaderboard.analysis.correlations import MIN_MODELS

    with opened() as board:
        selection = board.select({"suite": suite, "q": search, "scale": "raw" if raw else ""})
        variables = board.variables(selection)
        found, keys = variables.correlate(method), list(variables.by_key)
    own = [key for key in keys if not variables.by_key[key].suite]
    if format == "json":
        print_json({x: {y: found[x, y]._asdict() if intervals else found[x, y].r for y in keys} for x in keys})
    elif intervals:
        pairs = [(x, y, found[x, y]) for at, x in enumerate(own) for y in keys[at + 1 :]]
        table(
            Cells(
                ["A", "B", "r", "95% interval", "n"],
                [[x, y, points(c.r), span(c.low, c.high), f"{c.n:,}"] for x, y, c in pairs],
            ),
            left=(0, 1),
        )
    else:
        table(Cells([method.capitalize(), *own], [[y, *(points(found[x, y].r) for x in own)] for y in keys]))
    sizes = sorted(found[key, key].n for key in keys)
    few = (
        f" Too few models, or no spread, where there is no figure: it takes {MIN_MODELS}."
        if any(c.r is None for c in found.values())
        else ""
    )
    say(
        "n = "
        f"{sizes[-1]:,}{f'; as few as {sizes[0]:,} for some (see --intervals)' if sizes[0] < sizes[-1] else ''}.{few}"
    )
