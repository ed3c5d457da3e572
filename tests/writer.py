"""What test_durability.py kills: a process that writes without pause, and tells of each write once it is confirmed."""

import itertools

from builders import results

from leaderboard import Board


def write_for_ever(home, turn, confirm):
    board = Board(home)
    confirm.send(("ready", ""))
    for number in itertools.count():
        name = f"w{turn}-{number}"
        board.queue.vote("request", name)
        confirm.send(("vote", name))
        board.import_(results(f"acme/{name}", only=["ifeval"]))
        confirm.send(("import", name))
