"""Keeping a home's records in a Hub dataset, which several machines may write at once.

Records travel in bundles, so that 10,000 votes are a few files. Every commit names its parent: of
two writers one is turned back, takes in what the other wrote, and tries again.
"""

import random
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import filelock
import msgspec

from leaderboard.hub.client import Hub, HubError
from leaderboard.store import bundles, heartbeats
from leaderboard.store.events import purged
from leaderboard.store.journal import Journal, write_durably

_SMALL = 2**20
_MOST_SMALL_BUNDLES = 24
_TRIES = 12


class _Bundle(msgspec.Struct):
    size: int
    names: list[str]


class _Remote(msgspec.Struct):
    """The dataset as last seen. Losing this costs only a download."""

    dataset: str
    head: str = ""
    bundles: dict[str, _Bundle] = {}
    beats: dict[str, float] = {}


class Mirror:
    def __init__(self, hub: Hub, dataset: str, journal: Journal) -> None:
        self.dataset = dataset
        self._hub = hub
        self._journal = journal
        self._file = journal.home / "mirror.json"
        self._lock = filelock.FileLock(journal.home / "mirror.lock")

    @property
    def restored(self) -> bool:
        return bool(self._remote().head)

    def pending(self) -> list[str]:
        """The records that are here and not yet there."""
        return self._pending(self._remote())

    def sync(self, decide: Callable[[], dict[str, bytes]] = dict) -> dict[str, bytes]:
        """Takes in what others wrote and sends what is pending.

        `decide` sees the journal with all of that in it. The records that it returns exist, here or
        there, only if no one else wrote in the meantime; they are returned then.
        """
        with self._working():
            for attempt in range(1, _TRIES):
                try:
                    return self._exchange(decide)
                except HubError as error:
                    if error.kind != "conflict":
                        raise
                time.sleep(random.uniform(0, 0.2 * attempt))
            return self._exchange(decide)

    def pull(self) -> None:
        with self._working():
            self._pull()

    def _exchange(self, decide: Callable[[], dict[str, bytes]]) -> dict[str, bytes]:
        remote, decided = self._pull(), decide()
        gone, pending = purged(self._journal), self._pending(remote)
        small = [path for path, bundle in remote.bundles.items() if bundle.size < _SMALL]
        merged = {path for path, bundle in remote.bundles.items() if not gone.isdisjoint(bundle.names)}
        if len(small) >= _MOST_SMALL_BUNDLES and (pending or decided):
            merged.update(small)
        carried = [name for path in sorted(merged) for name in remote.bundles[path].names]
        records = bundles.gather(self._journal, (name for name in (*carried, *pending) if name not in gone)) | decided
        path = f"bundles/{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:12]}.jsonl"
        content = bundles.pack(records)
        add = {path: content} if records else {}
        beats = heartbeats.read(self._journal)
        if any(beat > remote.beats.get(worker, 0) for worker, beat in beats.items()):
            add[heartbeats.FILE] = msgspec.json.encode(beats)
        if not add and not merged:
            return {}
        head = self._hub.commit(self.dataset, add, merged, f"Store {len(records)} records", parent=remote.head)
        with self._journal.lock():
            for name, record in decided.items():
                self._journal.write(name, record)
        kept = {old: bundle for old, bundle in remote.bundles.items() if old not in merged}
        if records:
            kept[path] = _Bundle(len(content), list(records))
        self._save(_Remote(self.dataset, head, kept, beats))
        return decided

    def _pull(self) -> _Remote:
        known = self._remote()
        try:
            head = self._hub.head(self.dataset)
        except HubError as error:
            if error.kind != "missing":
                raise
            self._hub.create_dataset(self.dataset)
            head = self._hub.head(self.dataset)
        have = {*self._journal.names(), *purged(self._journal)}
        whole = {path: bundle for path, bundle in known.bundles.items() if have.issuperset(bundle.names)}
        if head == known.head and len(whole) == len(known.bundles):
            return known
        remote = _Remote(self.dataset, head)
        for file in self._hub.files(self.dataset, revision=head):
            if file.path in whole:
                remote.bundles[file.path] = whole[file.path]
            elif file.path.startswith("bundles/"):
                content = self._hub.read(self.dataset, file.path, head)
                remote.bundles[file.path] = _Bundle(
                    len(content), bundles.unpack(self._journal, content, f"{self.dataset}/{file.path}")
                )
            elif file.path == heartbeats.FILE:
                remote.beats = heartbeats.parse(self._hub.read(self.dataset, file.path, head))
                heartbeats.merge(self._journal, remote.beats)
        self._save(remote)
        return remote

    def _pending(self, remote: _Remote) -> list[str]:
        there = {name for bundle in remote.bundles.values() for name in bundle.names} | purged(self._journal)
        return [name for name in self._journal.names() if name not in there]

    def _remote(self) -> _Remote:
        with suppress(OSError, msgspec.DecodeError):
            remote = msgspec.json.decode(self._file.read_bytes(), type=_Remote)
            if remote.dataset == self.dataset:
                return remote
        return _Remote(self.dataset)

    def _save(self, remote: _Remote) -> None:
        write_durably(self._file, msgspec.json.encode(remote), flush=False)

    @contextmanager
    def _working(self) -> Iterator[None]:
        try:
            self._journal.home.mkdir(parents=True, exist_ok=True)
            with self._lock:
                yield
        except OSError as error:
            raise self._journal.cannot_write(error) from None
