"""What a visitor waits for on a slow network, and what a server costs while nobody asks."""

import socket
import socketserver
import statistics
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from urllib.parse import urlsplit

from builders import save
from common import corpus, report
from harness import hosting, serving
from interfaces import HAS_REPORT, browser
from timing import run

from leaderboard import Board

ROUND_TRIP, BYTES_A_SECOND = 0.1, 1_250_000


@contextmanager
def slow_link(url):
    """A relay whose connections share one line. Chromium's own throttling does not reach a worker."""
    line, free_at = threading.Lock(), 0.0

    def carry(source, target, delay):
        waiting = SimpleQueue()

        def deliver():
            nonlocal free_at
            with suppress(OSError):
                while (item := waiting.get())[1]:
                    time.sleep(max(0, item[0] - time.monotonic()))
                    with line:
                        due = free_at = max(free_at, time.monotonic() - 0.005) + len(item[1]) / BYTES_A_SECOND
                    time.sleep(max(0, due - time.monotonic()))
                    target.sendall(item[1])
                target.shutdown(socket.SHUT_WR)

        threading.Thread(target=deliver, daemon=True).start()
        with suppress(OSError):
            while chunk := source.recv(16384):
                waiting.put((time.monotonic() + delay, chunk))
        waiting.put((0, b""))

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            time.sleep(ROUND_TRIP)  # the handshake
            with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as host:
                self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=carry, args=(host, self.request, ROUND_TRIP / 2), daemon=True).start()
                carry(self.request, host, ROUND_TRIP / 2)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        yield url.replace(str(urlsplit(url).port), str(relay.server_address[1]))
        relay.shutdown()


DRAWN = "[...document.querySelectorAll('.plot, .js-plotly-plot')].some((plot) => plot.checkVisibility() && plot.querySelector('.trace, .traces, .hm'))"  # noqa: E501
PLAIN_GRADIO = """
import sys, gradio as gr, plotly.io

with gr.Blocks() as demo:
    with gr.Tab("Leaderboard"):
        gr.Markdown("The table")
    for name in sys.argv[1:]:
        with gr.Tab(name.rpartition("/")[2]):
            gr.Plot(plotly.io.read_json(name))
demo.launch(prevent_thread_lock=True)
print("Serving on", flush=True)
demo.block_thread()
"""
FIRST_FIGURES = {"Raw vs normalized": "move", "Correlations": "correlations", "Trends": "size"}


def _click_on_a_chart_tab(running, url, name):
    with running.new_page(viewport={"width": 1440, "height": 900}) as page:
        page.goto(f"{url}/", wait_until="commit")
        page.wait_for_timeout(8000)
        tab = page.get_by_role("tab", name=name).bounding_box()
        start = time.perf_counter()
        page.mouse.click(tab["x"] + 20, tab["y"] + 10)
        page.wait_for_function(DRAWN)
        return time.perf_counter() - start


def _first_report(running, url):
    with running.new_page() as page:
        page.goto(f"{url}/?tab=rank", wait_until="commit")
        page.wait_for_timeout(12_000)
        start = time.perf_counter()
        page.get_by_label("Choose files").set_input_files(corpus() / "results/whole/llama-3-8b.json")
        page.wait_for_function(HAS_REPORT, timeout=90_000)
        return time.perf_counter() - start


def _share_of_a_core(server, seconds=15):
    def used():
        return sum(map(int, Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]))

    before = used()
    time.sleep(seconds)
    return (used() - before) / seconds  # the kernel counts in hundredths of a second


def measure(table, folder):
    board = Board(table.v2)
    figures = [save(folder / name, board.figure(key).to_json()) for name, key in FIRST_FIGURES.items()]
    plain = [sys.executable, save(folder / "plain.py", PLAIN_GRADIO), *figures]
    with browser() as running:
        with serving(table.v2) as ours, serving(folder / "plain", command=plain) as theirs:
            with slow_link(ours.url) as our_url, slow_link(theirs.url) as their_url:
                for name in FIRST_FIGURES:
                    turns = [
                        [_click_on_a_chart_tab(running, url, name) for url in (our_url, their_url)] for _ in range(3)
                    ]
                    own, other = map(statistics.median, zip(*turns, strict=True))
                    report(f"a click on {name}; gr.Plot takes {other:.2f} s", own, "s", min(0.8, other / 2))
            time.sleep(5)
            bare = _share_of_a_core(theirs)
            report(f"an idle server; a bare Gradio app takes {bare:.1f}", _share_of_a_core(ours), "% of a core")
        run(table.v2, "site", folder / "site", "--suite", "open-llm-v2")
        with hosting(table.v2, folder / "site") as site, slow_link(site.url) as url:
            seconds = statistics.median(_first_report(running, url) for _ in range(3))
            report("a static site's first report, after 12 s on its tab", seconds, "s", 3)
