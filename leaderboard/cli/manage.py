"""Commands that serve, change or deploy the board."""

import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from leaderboard.cli.common import OWNER, EntryName, Format, Paths, SuiteKey, opened, print_json, say
from leaderboard.errors import LeaderboardError
from leaderboard.suites import DEFAULT_SUITE
from leaderboard.text import count

if TYPE_CHECKING:
    from leaderboard.analysis.outcome import Outcome

app = typer.Typer()
Target = Annotated[str, typer.Argument(metavar="MODEL|ORG", help="A model's name or id, or an organisation.")]
Undo = Annotated[bool, typer.Option("--undo", help="Take it back.")]


@app.command()
def serve(
    host: Annotated[str | None, typer.Option(help="127.0.0.1 by default; 0.0.0.0 lets others in.")] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="The first free one from 7860 by default.")] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Never ask the Hub.")] = False,
) -> None:
    """Serve the page."""
    from leaderboard.web.server import serve

    serve(host, port, offline)


@app.command("import")
def import_(
    paths: Paths,
    name: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The name to list one model's results under.")
    ] = None,
    suite: Annotated[
        str,
        typer.Option(metavar="KEY", help="Whose names a table's columns have. Runs feed every suite that they fit."),
    ] = DEFAULT_SUITE,
    format: Format = "table",
) -> None:
    """Add files or folders of any readable format to the board."""
    with opened() as board:
        outcome = board.import_([*paths], name=name, suite=suite)
    _tell(outcome, format)


@app.command()
def remove(
    entry: EntryName,
    purge: Annotated[bool, typer.Option("--purge", help="Also delete its records, here and in the mirror.")] = False,
    suite: SuiteKey = DEFAULT_SUITE,
    format: Format = "table",
) -> None:
    """Take an entry off the board."""
    with opened(fresh=True) as board:
        name = board.remove(entry, purge=purge, suite=suite)
    if format == "json":
        print_json({"removed": name, "purged": purge})
    say(f"Removed {name}{', and deleted its records' if purge else '. Importing its file again brings it back'}.")


@app.command()
def sync(
    results: Annotated[
        str | None, typer.Option(metavar="REPO", help="Add the new results files of this dataset instead.")
    ] = None,
    suite: SuiteKey = DEFAULT_SUITE,
    format: Format = "table",
) -> None:
    """Fetch the suite's published table from the Hub."""
    with opened(fresh=True) as board:
        outcome = board.sync(results=results, suite=suite)
    _tell(outcome, format)


@app.command()
def alias(
    name: Annotated[str, typer.Argument(help="As another tool spells it.")],
    model: Annotated[str | None, typer.Argument(help="The name that it stands for, usually a Hub id.")] = None,
    undo: Undo = False,
) -> None:
    """Say that two names are one model, so that their results join."""
    from leaderboard.store.events import Aliased

    if undo == bool(model):
        raise typer.BadParameter("give NAME and MODEL, or NAME and --undo")
    with opened() as board:
        outcome = board.record(Aliased(name, model))
    say(f"{name} stands on its own again." if undo else f"{name} now counts as {model}.")
    _tell(outcome, "table")


@app.command()
def choose(target: Target, undo: Undo = False) -> None:
    """Mark a model or an organisation as maintainer's choice."""
    from leaderboard.store.events import Marked

    with opened() as board:
        board.record(Marked("official", target, not undo, by=OWNER))
    say(f"{target} is {'no longer' if undo else 'now'} a maintainer's choice.")


@app.command()
def flag(
    target: Target,
    reason: Annotated[str, typer.Option(help="Shown beside the model.")] = "",
    link: Annotated[str, typer.Option(help="Where the evidence is.")] = "",
    undo: Undo = False,
) -> None:
    """Flag a model, for contamination say. It keeps its rank."""
    from leaderboard.store.events import Marked

    with opened() as board:
        board.record(Marked("flagged", target, not undo, reason, link, OWNER))
    say(f"{target} is {'no longer' if undo else 'now'} flagged.")


@app.command()
def deploy(
    space: Annotated[str, typer.Argument(metavar="OWNER/SPACE")],
    sdk: Annotated[Literal["gradio", "docker"], typer.Option()] = "gradio",
    private: Annotated[bool, typer.Option("--private", help="Create the Space as private.")] = False,
    dry_run: Annotated[Path | None, typer.Option(metavar="DIR", help="Only stage the app, into this folder.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before uploading.")] = False,
) -> None:
    """Create or update a Hugging Face Space that serves this board."""
    from leaderboard.hub import deploy

    with opened(quiet=True) as board, tempfile.TemporaryDirectory() as scratch:
        dataset = os.environ.get("LEADERBOARD_DATASET")
        target = deploy.Target(space, dataset or f"{space}-records", sdk, private)
        folder = dry_run or Path(scratch)
        deploy.stage(board.journal, folder, sdk)
        storage_private: bool | None = True
        if not dry_run:
            existing = deploy.is_private(board.hub, space, "space")
            if private and existing is False:
                raise LeaderboardError(
                    f"{space} exists and is public. Make it private in its settings, or drop --private."
                )
            if existing is not None:
                target = deploy.Target(
                    space, dataset or deploy.storage_of(board.hub, space) or target.dataset, sdk, existing
                )
            storage_private = deploy.is_private(board.hub, target.dataset, "dataset")
        local = board.snapshot().query("SELECT count(DISTINCT id) FROM store.entries WHERE source = 'local'")[0][0]
        say(
            f"{'Only you and your organisation will see' if target.private else 'This will become public'} "
            f"in {space}:\n"
            f"  the app's code and {count(len(list(folder.glob('seed/suites/*'))), 'suite')} of your own;\n"
            f"  {count(len(board.journal.names()), 'record')}: imported tables, "
            f"{count(local, 'local entry', 'local entries')}, "
            "any removed without --purge, and the queue with its user names.\n"
            f"Later records go to the {'PUBLIC' if storage_private is False else 'private'} dataset {target.dataset}. "
            "To write there, the Space "
            f"gets {'LEADERBOARD_SPACE_TOKEN' if os.environ.get('LEADERBOARD_SPACE_TOKEN') else 'your Hub token'} "
            "as a secret."
        )
        if dry_run:
            say(f"Staged in {folder}. Nothing was uploaded.")
            return
        if sys.stdin.isatty() and not yes:
            typer.confirm("Upload?", abort=True, err=True)
        print(deploy.publish(board.hub, target, folder))


def _tell(outcome: "Outcome", format: str) -> None:
    if format == "json":
        print_json(outcome)
    for message in outcome.messages:
        say(message)
