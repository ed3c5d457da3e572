"""A disk cache of each board's fitted estimator, so that only the first command after a change has to fit it."""

import zipfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from leaderboard.scoring.estimates import Estimator
from leaderboard.store.journal import write_durably

FOLDER = "fits"


def kept(path: Path, estimator: Estimator) -> Estimator:
    """Restore the estimator from `path` and return it. If the file is missing or damaged, fit it and try to save it."""
    try:
        estimator.restore(path.read_bytes())
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):
        saved = estimator.save(with_solution=True)
        with suppress(OSError):
            write_durably(path, saved, flush=False)
    return estimator


def keep_only(home: Path, wanted: Collection[Path]) -> None:
    """Delete the fits of boards that have since changed."""
    for path in set((home / FOLDER).glob("*")).difference(wanted):
        with suppress(OSError):
            path.unlink()
