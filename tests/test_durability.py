import multiprocessing
import random
import resource
import signal
import subprocess
import time
from contextlib import suppress

import pytest
from builders import as_csv, published_rows, results, save
from harness import COMMAND, run
from writer import write_for_ever

from leaderboard import Board
from leaderboard.records import Model
from leaderboard.submissions.requests import Submitted


def test_no_confirmed_write_is_lost_to_50_kills(board, home):
    board.queue.record(Submitted("request", "owner", "open-llm-v2", Model("a/b")))
    draw, confirmed = random.Random(5), {"vote": set(), "import": set()}
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["leaderboard.board", "pandas"])  # else starting would take most of the time
    for turn in range(50):
        receiver, sender = processes.Pipe(duplex=False)
        writer = processes.Process(target=write_for_ever, args=(home, turn, sender))
        writer.start()
        sender.close()
        # The second and third are a vote and an import: however slow the machine, some of those get confirmed.
        told = [receiver.recv() for _ in range(3 if turn % 10 == 1 else 1)]
        time.sleep(draw.uniform(0, 0.02) if turn % 5 == 0 else draw.uniform(0, 0.7))
        writer.kill()
        writer.join()
        assert writer.exitcode == -signal.SIGKILL
        with suppress(EOFError):
            while True:
                told.append(receiver.recv())
        for kind, name in told[1:]:
            confirmed[kind].add(name)
        reopened = Board(home)
        if turn % 2:  # else the next writer has to mend what this one left
            assert {name.removeprefix("acme/") for name in reopened.list("acme/")["model"]} >= confirmed["import"]
        assert reopened.queue.find("request").voters >= confirmed["vote"]
    assert all(confirmed.values()) and not (home / "damaged").exists()


def test_eight_importers_at_once(board, tmp_path):
    files = [save(tmp_path / f"{n}.json", results(f"acme/m{n}")) for n in range(8)]
    importers = [subprocess.Popen([*COMMAND, "import", file], stderr=subprocess.DEVNULL) for file in files]
    assert [importer.wait() for importer in importers] == [0] * 8
    assert len(board.list("acme/")) == 8


def test_a_full_disk(filled, home, tmp_path):
    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    table = save(tmp_path / "big.csv", as_csv(published_rows(300)))
    assert "Cannot write to" in run(home, "import", table, status=1, preexec_fn=full).stderr
    assert len(filled.list()) == 200 and not list(home.rglob("*.tmp"))
    # This record fits and the database does not: the write holds, and the board still opens.
    assert "built in memory" in run(home, "import", save(tmp_path / "r.json", results()), preexec_fn=full).stderr
    assert "acme/base-7b" in run(home, "list", "--search", "acme", preexec_fn=full).stdout
    assert len(filled.list()) == 201


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:20_000], lambda data: data[:-300_000] + b"x" * 300_000]
)
def test_a_damaged_database_is_rebuilt(filled, home, damage):
    before, path = filled.list(), home / "board.duckdb"
    path.write_bytes(damage(path.read_bytes()))
    assert Board(home).list().equals(before)


def test_another_duckdb_version_rebuilds(filled, home):
    seal = home / "board.seal"
    seal.write_text("0" + seal.read_text())
    before = (home / "board.duckdb").stat().st_ino
    assert len(Board(home).list()) == 200 and (home / "board.duckdb").stat().st_ino != before


@pytest.mark.parametrize("folder", ["payloads", "board"])
def test_a_damaged_record_is_named_and_set_aside(filled, home, folder):
    before = set(filled.journal.names(folder))
    filled.import_(results())
    [name] = set(filled.journal.names(folder)) - before
    path = home / "records" / name
    path.write_bytes(path.read_bytes()[:-9] + b"damaged}}")
    listed = run(home, "list")
    assert f"{name} is damaged" in listed.stderr and "of 200 matching" in listed.stderr
    assert len(list((home / "damaged").iterdir())) == 1
    assert Board(home).import_(results()).changed and len(Board(home).list()) == 201
