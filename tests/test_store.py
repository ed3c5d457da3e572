import shutil

import duckdb
import pytest
from builders import KEYS, as_csv, published_rows, results, save
from harness import ROOT, run

from leaderboard import Board, LeaderboardError
from leaderboard.store.events import Marked


def stored(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_the_starter_says_that_it_is_a_part(board):
    assert len(board.list()) == 64
    assert board.rank(results()).board.startswith("Starter: 64 of the 4,576 models from Hugging Face")


def test_a_published_table_is_replaced_whole_and_local_entries_stay(filled, tmp_path):
    filled.import_(results(published_rows()[0]["model_name"]))
    outcome = filled.import_(save(tmp_path / "next.csv", as_csv(published_rows(50, seed=2))))
    assert "now has 50 rows; it had 200" in outcome.messages[0]
    assert filled.list()["source"].value_counts().to_dict() == {"published": 50, "local": 1}


def test_importing_again_changes_nothing(filled, tmp_path):
    filled.import_(save(tmp_path / "a.json", results()))
    names = filled.journal.names()
    outcome = filled.import_([save(tmp_path / "renamed.json", results()), tmp_path / "published.csv"])
    assert (outcome.changed, filled.journal.names()) == (False, names)


def test_one_unreadable_file_stops_the_whole_import(board, tmp_path):
    with pytest.raises(LeaderboardError, match=r"bad\.json: not valid JSON"):
        board.import_([save(tmp_path / "good.json", results()), save(tmp_path / "bad.json", "{")])
    assert board.journal.names() == []


def test_runs_imported_one_by_one_merge(board):
    board.import_(results(only=KEYS[:3]))
    assert board.show("acme/base-7b").average is None
    board.import_(results(only=KEYS[3:]))
    assert board.show("acme/base-7b").rank == 1 + (board.list("-acme")["average"] > board.show("base-7b").average).sum()


def test_a_name_keeps_entries_apart_and_takes_one_model(board):
    for name in ("mine/a", "mine/b"):
        board.import_(results(), name=name)
    assert sorted(board.list("mine/")["model"]) == ["mine/a", "mine/b"]
    with pytest.raises(LeaderboardError, match="one model's results"):
        board.import_([results("x/a"), results("x/b")], name="mine/c")


def test_a_corrected_table_wins(board, tmp_path):
    for value in (45, 30, 60):
        board.import_(save(tmp_path / "t.csv", f"model,ifeval\nacme/m,{value}\n"))
        assert board.show("acme/m").benchmarks["ifeval"].normalized == pytest.approx(value)


def test_remove_keeps_the_record_and_purge_deletes_only_its_own(board, home):
    board.import_([results("acme/unwanted"), results("acme/wanted")])
    board.remove("acme/unwanted")
    assert list(board.list("acme")["model"]) == ["acme/wanted"] and b"unwanted" in stored(home)
    board.import_(results("acme/unwanted"))
    board.remove("acme/unwanted", purge=True)
    assert list(Board(home).list("acme")["model"]) == ["acme/wanted"] and b"unwanted" not in stored(home)
    assert board.import_(results("acme/unwanted")).changed and len(board.list("acme")) == 2


def test_secrets_paths_and_text_are_not_stored(board, home):
    data = results(
        "/home/SECRETUSER/tuned", arguments="token=SECRET1,api_key=SECRET2,base_url=https://u:SECRET3@h/v1?k=SECRET4"
    )
    data |= {"pretty_env_info": "SECRET5", "system_instruction": "SECRET6", "chat_template": "SECRET7"}
    data["samples"] = {"leaderboard_mmlu_pro": [{"doc_id": 0, "acc": 1.0, "doc": {"question": "SECRET8"}}]}
    assert "SECRET" not in str(board.rank(data)).replace("SECRETUSER", "")
    board.import_(data)
    assert b"SECRET" not in stored(home) and "PATH/TO/tuned" in board.show("tuned").commands[0]


def test_users_can_query_the_database(filled, home):
    filled.import_(results(value=0.6))
    with duckdb.connect(home / "board.duckdb", read_only=True) as db:
        sql = "SELECT sum(share * normalized) FROM subtasks WHERE benchmark = 'musr'"
        assert db.execute(sql).fetchone()[0] == pytest.approx(filled.show("acme/base-7b").benchmarks["musr"].normalized)


def test_a_reader_sees_another_process_import_while_its_old_snapshot_still_answers(board, home, tmp_path):
    old = board.snapshot()
    run(home, "import", save(tmp_path / "r.json", results()))
    assert (len(board.list()), len(old.standings("open-llm-v2"))) == (65, 64)


def test_an_updated_database_equals_a_rebuilt_one(filled, home):
    filled.import_([results("a/one"), results("a/two", only=KEYS[:2])])
    filled.import_(results("a/two", 0.7, only=KEYS[1:], date=1.8e9))
    filled.remove("a/one")
    filled.record(Marked("flagged", "org3", True, "why"))
    updated = filled.list()
    (home / "board.duckdb").unlink()
    assert Board(home).list().equals(updated)


def test_marks_and_removals_outlive_a_sync(board, hub):
    from builders import hub_parquet

    def publish(count):
        hub.dataset("open-llm-leaderboard/contents", {"data/train.parquet": hub_parquet(count)})
        board.sync()

    publish(40)
    first, second, third = (row["model_name"] for row in published_rows()[2:5])
    board.record(Marked("official", "org2", True))
    board.record(Marked("official", first, False))
    board.record(Marked("flagged", second, True, "Trained on the test set", "https://example.org/1"))
    board.remove(third)
    publish(60)
    table = board.list().set_index("model")
    assert len(table) == 59 and third not in table.index
    assert set(table.index[table["official"]]) == {name for name in table.index if name.startswith("org2/")} - {first}
    assert (table["flagged"][second], table["flag_reason"][second]) == (True, "Trained on the test set")


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        (Marked("flagged", "microsoft/phi-4", True), "needs a reason"),
        (Marked("flagged", "microsoft/phi-4", True, "why", "javascript:alert(1)"), "web address"),
        (Marked("official", "nobody", True), "No model or organisation"),
    ],
)
def test_a_mark_is_checked(board, mark, message):
    with pytest.raises(LeaderboardError, match=message):
        board.record(mark)


def test_a_home_in_format_1_opens_whole(home):
    """The fixture is never regenerated: every later release must open it as it is."""
    shutil.copytree(ROOT / "tests/fixtures/home-format-1", home)
    board = Board(home)
    table = board.list().set_index("model")
    assert table["source"].value_counts().to_dict() == {"published": 4, "local": 2}
    assert table["average"]["acme/whole"] == pytest.approx(37.2925, abs=1e-4)
    assert table["flag_reason"].dropna().tolist() == ["A reason"] and table["official"]["acme/whole"]
    assert board.show("acme/whole", suite="instruct").benchmarks["arena_hard"].raw == 0.5
    assert board.compare("acme/whole", "acme/sampled", suite="open-llm-v2").benchmarks["musr"].difference < 0
    assert (len(board.snapshot().sheets()), board.snapshot().standings("open-llm-v2").ratings) == (
        3,
        (("acme/whole", 1200),),
    )
    assert board.list(suite="own")["average"].tolist() == [pytest.approx(100 * 0.4 / 0.9)]
    assert [(r.model.name, r.status, len(r.voters)) for r in board.queue.requests()] == [
        ("acme/pending", "pending", 1),
        ("acme/failed", "failed", 0),
        ("acme/finished", "finished", 0),
    ]


@pytest.mark.parametrize("where", ["format", "board/*"])
def test_a_newer_format_is_refused_untouched(board, home, where):
    board.import_(results())
    [path] = (home / "records").glob(where)
    path.write_bytes(b"2" if where == "format" else path.read_bytes().replace(b'"format":1', b'"format":2'))
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    assert "format 2, from a newer release" in run(home, "list", status=1).stderr
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == before
