"""What the environment decides: the home folder, the shipped files, the viewer password and whether to ask the Hub."""

import os
import re
from pathlib import Path

from leaderboard.errors import LeaderboardError

PACKAGE = Path(__file__).parent
_SHORTEST_PASSWORD = 8


def default_home() -> Path:
    if home := os.environ.get("LEADERBOARD_HOME"):
        return Path(home).expanduser()
    here = Path.cwd()
    if _has_a_board(here) and (here / "results").is_dir():
        return here
    if repository := next(filter(is_repository, (here, *here.parents)), None):
        return repository
    import platformdirs

    return platformdirs.user_data_path("llm-leaderboard", appauthor=False)


def is_repository(home: Path) -> bool:
    """Return whether this is a board's repository, as `init` writes it: a home whose records git ignores."""
    ignored = home / ".gitignore"
    if not (_has_a_board(home) and ignored.is_file()):
        return False
    return bool(re.search(rb"(?m)^/?records/?\s*$", ignored.read_bytes()))


def _has_a_board(folder: Path) -> bool:
    return (folder / "settings.toml").is_file() and (folder / "suites").is_dir()


def shipped(name: str) -> Path:
    """A file of the project's root: inside the package when installed, beside it in a checkout."""
    bundled = PACKAGE / "bundled"
    return (bundled if bundled.is_dir() else PACKAGE.parent) / name


def viewer_password() -> str:
    password = os.environ.get("LEADERBOARD_PASSWORD", "").strip()
    if 0 < len(password) < _SHORTEST_PASSWORD:
        raise LeaderboardError(
            f"LEADERBOARD_PASSWORD is too short to withstand guessing. Give it at least {_SHORTEST_PASSWORD} "
            "characters; a phrase of a few words is best."
        )
    return password


def is_meant_to_be_public(dataset: str) -> bool:
    return os.environ.get("LEADERBOARD_PUBLIC_DATASET", "").strip().casefold() == dataset.casefold()


def is_offline() -> bool:
    return os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE")
