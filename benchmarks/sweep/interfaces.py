"""One board through each interface: the commands, `Board`, the server's routes and the page."""

from contextlib import contextmanager
from typing import NamedTuple

from builders import save
from gradio_client import Client
from harness import chromium, serving
from timing import uncapped

from leaderboard import Board

READY = (
    "!document.querySelector('[data-section]:not([hidden]) [aria-busy], #board[aria-busy], #details[open] [aria-busy]')"
)
HAS_REPORT = "document.querySelector('.verdict')?.checkVisibility()"
"""For `wait_for_function`, which looks at every frame. `wait_for_selector` soon looks only twice a second."""


class Scene(NamedTuple):
    home: object
    suite: str
    first: str
    second: str
    """The ids of two entries."""
    benchmark: str
    results: object
    """A results file of a model that is not on the board."""

    @classmethod
    def of(cls, home, suite, results):
        board = Board(home)
        first, second = board.list(suite=suite, limit=2)["id"]
        return cls(home, suite, first, second, next(iter(board.suite(suite).benchmarks)), results)


def commands(table, scene):
    home, suite, results = scene.home, ("--suite", scene.suite), scene.results
    table.command(home, "list", *suite)
    table.command(home, "list", *suite, "--format", "csv", note="all, as CSV")
    table.command(home, "show", scene.first, *suite)
    table.command(home, "score", results, *suite)
    table.command(home, "rank", results, *suite)
    table.command(home, "compare", scene.first, scene.second, *suite)
    table.command(home, "check", results, "--against", scene.first, *suite)
    table.command(home, "card", scene.first, *suite)
    table.command(home, "correlate", *suite)
    table.command(home, "import", results, "--name", "acme/added", *suite, note="one run")
    table.command(home, "describe", "acme/added", "note=timed", *suite)
    table.command(home, "flag", "acme/added", "--reason", "timed")
    table.command(home, "choose", "acme/added")
    table.command(home, "alias", "acme/added", "acme/other")
    table.command(home, "remove", "acme/other", "--purge", *suite, note="purge")
    table.command(home, "suite list")


def methods(table, scene):
    board, suite = Board(scene.home), {"suite": scene.suite}
    calls = {
        "list": lambda: board.list(**suite),
        "show": lambda: board.show(scene.first, **suite),
        "rank": lambda: board.rank(scene.results, **suite),
        "compare": lambda: board.compare(scene.first, scene.second, **suite).to_latex(),
        "check": lambda: board.check(scene.results, against=scene.first, **suite),
        "correlate": lambda: board.correlate(**suite),
        "figure": lambda: board.figure("size", **suite),
        "import_": lambda: board.import_(scene.results, name="acme/in-python", **suite),
        "describe": lambda: board.describe("acme/in-python", note="timed", **suite),
        "remove": lambda: board.remove("acme/in-python", **suite),
    }
    for name, call in calls.items():
        with table.clock(f"Board.{name}"):
            call()


@contextmanager
def served(table, scene):
    with table.clock("serve"):
        starting = serving(scene.home)
        server = starting.__enter__()
    yield server
    starting.__exit__(None, None, None)


def routes(table, scene, server):
    client, view = server.client(), {"suite": scene.suite}
    client.get(server.owner_link)

    def timed(method, route, path=None, note="", **options):
        with table.clock(f"{method} {route}" + (f" ({note})" if note else "")):
            reply = client.request(method, path or route, timeout=600, **options)
        assert reply.status_code < 400, (route, reply.text)
        return reply

    for route in ("/", "/healthz", "/index.html", "/api/leaderboard/formatted"):
        timed("GET", route, params=view)
    version = timed("GET", "/board/status", params=view).json()["version"]
    timed("GET", "/board/data/{version}/{suite}/{part}", f"/board/data/{version}/{scene.suite}/table")
    timed("GET", "/board/static/{release}/{name:path}", "/board/static/any/page/static/main.js")
    timed("GET", "/badges/{suite}/{entry}.svg", f"/badges/{scene.suite}/{scene.first}.svg")
    files = {"files": (scene.results.name, scene.results.read_bytes())}
    upload = view | {"upload": timed("POST", "/board/upload", data=view, files=files).json()["upload"]}
    chosen = upload | {"entry": scene.first, "compare": f"{scene.first},{scene.second}"}
    for panel in ("details", "rank", "compare", "normalization", "correlations", "trends", "queue", "about"):
        timed("POST", "/board/panel/{panel}", f"/board/panel/{panel}", panel, json=chosen)
    run = timed("POST", "/board/upload/report", json=upload).json()["runs"][0]["id"]
    timed("POST", "/board/upload/card", json=upload | {"run": run})
    timed("POST", "/board/upload/rename", json=upload | {"run": run, "name": "acme/renamed"})
    timed("POST", "/board/upload/forget", json=upload)
    timed("POST", "/board/act/{action}", "/board/act/choose", json={"target": scene.first})
    api = Client(server.url, verbose=False)
    with table.clock("Gradio's API (list)"):
        api.predict(suite=scene.suite, api_name="/list")


@contextmanager
def browser():
    with uncapped():
        starting = chromium()
        running = starting.__enter__()
    yield running
    starting.__exit__(None, None, None)


def page_actions(table, scene, server):
    with browser() as running, running.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(300_000)

        def act(name, action):
            with table.clock(f"page: {name}"):
                action()
                page.evaluate("new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))")
                page.wait_for_function(READY)

        def in_menu(menu, action):
            """Look only inside the menu, since Playwright takes seconds to search a wide board's page by label."""
            page.locator(f"#{menu}-menu > summary").click()
            action(page.locator(f"#{menu}-menu"))
            page.keyboard.press("Escape")

        def download(menu):
            with page.expect_download():
                menu.get_by_role("button", name="CSV").click()

        act(
            "open",
            lambda: (page.goto(f"{server.url}/?suite={scene.suite}"), page.wait_for_selector("tr[aria-rowindex]")),
        )
        page.wait_for_selector("body.ready", state="attached")
        act("search", lambda: page.locator("#board input[type=search]").fill("1"))
        act("sort", page.locator("th[data-key=model] button").click)
        act("filter", lambda: in_menu("filter", lambda menu: menu.get_by_label("Fits a GPU").fill("80")))
        act("weigh", lambda: in_menu("weight", lambda menu: menu.locator(f"[name={scene.benchmark}]").fill("2")))
        act("download", lambda: in_menu("export", download))
        act("pin", lambda: [page.locator("tbody .pin").first.click() for _ in range(2)])
        act("details", page.locator("tbody .name").first.click)
        page.keyboard.press("Escape")
        for tab in page.locator("[role=tablist] [role=tab]:visible").all()[::-1]:
            act(f"the tab {tab.inner_text()}", tab.click)
        page.get_by_role("tab", name="Rank my model").click()
        choose = page.locator(".intake input[type=file]").first
        act("upload", lambda: (choose.set_input_files(scene.results), page.wait_for_function(HAS_REPORT)))
        act("switch the suite", lambda: page.locator("#suite").select_option("independent"))


def every_interface(table, scene):
    commands(table, scene)
    methods(table, scene)
    with served(table, scene) as server:
        routes(table, scene, server)
        page_actions(table, scene, server)
    save(scene.home / "settings.toml", f'suites = ["{scene.suite}"]')
    table.command(scene.home, "site", scene.home / "site")
