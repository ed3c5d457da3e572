import random
import resource
import subprocess
import sys
import time

import pytest
from builders import as_csv, published_rows, results, save
from harness import COMMAND, ROOT, run

from leaderboard import Board
from leaderboard.records import Model
from leaderboard.submissions.requests import Submitted

WRITER = """
import itertools, sys
from builders import results
from leaderboard import Board
board = Board()
print("ready", flush=True)
for number in itertools.count():
    name = f"w{sys.argv[1]}-{number}"
    board.queue.vote("request", name)
    print("vote", name, flush=True)
    board.import_(results(f"acme/{name}", only=["ifeval"]))
    print("import", name, flush=True)
"""


def test_no_confirmed_write_is_lost_to_50_kills(board, home):
    board.queue.record(Submitted("request", "owner", "open-llm-v2", Model("a/b")))
    draw, confirmed = random.Random(5), {"vote": set(), "import": set()}
    for turn in range(50):
        with subprocess.Popen(
            [sys.executable, "-c", WRITER, str(turn)], stdout=subprocess.PIPE, text=True, cwd=ROOT / "tests"
        ) as writer:
            assert writer.stdout.readline() == "ready\n"
            time.sleep(draw.uniform(0, 0.02) if turn % 5 == 0 else draw.uniform(0, 0.7))
            writer.kill()
            for kind, name in (line.split() for line in writer.stdout if line.endswith("\n")):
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
