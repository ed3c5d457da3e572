"""When each worker was last seen: one small file that is overwritten, so that beats do not pile up."""

from collections.abc import Mapping

import msgspec

from leaderboard.store.journal import Journal, write_durably

FILE = "workers.json"
_KEPT_SECONDS = 86_400


def read(journal: Journal) -> dict[str, float]:
    path = journal.home / FILE
    return parse(path.read_bytes()) if path.exists() else {}


def parse(content: bytes) -> dict[str, float]:
    try:
        return msgspec.json.decode(content, type=dict[str, float])
    except msgspec.DecodeError:  # the next beat mends it
        return {}


def merge(journal: Journal, beats: Mapping[str, float]) -> None:
    with journal.lock():
        known = read(journal)
        known |= {worker: beat for worker, beat in beats.items() if beat > known.get(worker, 0)}
        oldest = max(known.values(), default=0) - _KEPT_SECONDS
        write_durably(
            journal.home / FILE,
            msgspec.json.encode({w: beat for w, beat in known.items() if beat > oldest}),
            flush=False,
        )
