"""A digest of all the code and data that a database is built with."""

from functools import cache

import duckdb

from leaderboard.environment import PACKAGE, shipped
from leaderboard.sources import starter
from leaderboard.store import build
from leaderboard.suites import known_tasks
from leaderboard.text import digest


@cache
def builder() -> str:
    """Return a digest of DuckDB's version, the starter data and the code, so that changing any re-scores the board."""
    folders = ("analysis", "suites", "readers", "scoring", "sources", "store")
    code = [*PACKAGE.glob("*.py"), *(path for folder in folders for path in (PACKAGE / folder).rglob("*.py"))]
    sources = [build.SCHEMA, *sorted(code), *starter.files(), shipped(known_tasks.FILE)]
    return digest(duckdb.__version__.encode() + b"".join(path.read_bytes() for path in sources))
