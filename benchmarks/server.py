"""The server's time for a window of rows, and 50 clients at once during imports."""

import asyncio
import itertools
import random
import statistics
import tempfile
import threading
import time
from pathlib import Path

import httpx
import msgspec
import psutil
from common import median_seconds, report, table

# isort: split
from builders import results, save
from harness import run, serving

from leaderboard import Board
from leaderboard.web.window import PAGE, window

SEARCHES = ["", "llama", "qwen2.5 instruct", "gemma; phi params<9", "@license:apache math>20", "llama-2-(7|13|70)b"]
SORTS = ["rank", "bbh", "model", "params:asc"]
CLIENTS, SECONDS = 50, 60


def windows(home, rows, target):
    board, views = Board(home), list(itertools.product(SEARCHES, SORTS))

    def answer(turn):
        search, sort = views[turn % len(views)]
        # New weights each time, so that no ranking is reused.
        view = {"q": search, "sort": sort, "size": "3-7B,7-65B", "weights": f"bbh={2 + turn / 1000},musr=0"}
        msgspec.json.encode(window(board.select(view)))

    report(
        f"a window with search, filter, sort and new weights, {rows}", 1000 * median_seconds(answer, 240), "ms", target
    )


def load(home, rows):
    """The imported runs have one benchmark and no size, so the right reply to each view never changes."""
    board, views = Board(home), []
    for search, sort, weight in itertools.product(SEARCHES, SORTS, (1, 2)):
        found = board.list(search, sort=sort, weights={"bbh": weight}, filters={"min_params": "0.1"}, limit=PAGE)
        query = {"q": search, "sort": sort, "weights": f"bbh={weight}", "min_params": "0.1"}
        views.append((query, [[row.id, f"{row.rank:,.0f}"] for row in found.itertuples()]))
    deadline, imports, times, faults, peak = 0, [], [], [], 0

    def keep_importing():
        while time.monotonic() < deadline:
            imports.append(
                run(home, "import", save(home.parent / "run.json", results(f"load/m{len(imports)}", only=["ifeval"])))
            )

    async def client(number, url, process):
        nonlocal peak
        draw = random.Random(number)
        async with httpx.AsyncClient(base_url=url, timeout=60, verify=False) as session:
            while time.monotonic() < deadline:
                (query, expected), start = draw.choice(views), time.perf_counter()
                try:
                    reply = (await session.get("/board/window", params=query)).raise_for_status().json()
                    if [[row["id"], row["cells"][0][0]] for row in reply["rows"]] != expected:
                        faults.append(query)
                except httpx.HTTPError as error:
                    faults.append(error)
                times.append(time.perf_counter() - start)
                peak = max(peak, process.memory_info().rss)

    async def clients(server):
        await asyncio.gather(*(client(n, server.url, psutil.Process(server.process.pid)) for n in range(CLIENTS)))

    with serving(home) as server:
        deadline = time.monotonic() + SECONDS
        importer = threading.Thread(target=keep_importing)
        importer.start()
        asyncio.run(clients(server))
        importer.join()
    print(f"{CLIENTS} clients for {SECONDS} s, {rows}: {len(times):,} replies during {len(imports)} imports")
    report("  errors and wrong replies", len(faults), "", 0)
    report("  median wait", 1000 * statistics.median(times), "ms")
    report("  the server's peak memory", peak / 2**20, "MB", 600)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for copies, target in ((1, 15), (10, 50)):
            home, rows = Path(scratch, f"home-{copies}"), f"{4576 * copies:,} rows"
            run(home, "import", table(Path(scratch), copies))
            windows(home, rows, target)
            load(home, rows)
