"""The plain routes behind the page. They answer before Gradio's own script has started, and keep no session."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from anyio import CapacityLimiter, to_thread
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from leaderboard import phrases
from leaderboard.environment import shipped
from leaderboard.errors import LeaderboardError
from leaderboard.readers.decode import MAX_BYTES, MAX_FILES
from leaderboard.store import export
from leaderboard.suites import DEFAULT_SUITE
from leaderboard.text import clean
from leaderboard.web import actions, formatted, plotly_script, uploads
from leaderboard.web.site import Site, Visit
from leaderboard.web.tabs import PANELS, rank
from leaderboard.web.window import first_pages, window

Handler = Callable[[Visit], Response]
_MOST_FIELD_BYTES = 2**16
_FORM_OVERHEAD = 2**20


def routes(site: Site) -> list[Route]:
    def route(path: str, handler: Handler, method: str = "GET", limiter: CapacityLimiter | None = None) -> Route:
        async def handle(request: Request) -> Response:
            fields = await _fields(request) if method == "POST" else dict(request.query_params)
            visit = Visit(site, fields | request.path_params, site.identity.user(request))
            return await to_thread.run_sync(handler, visit, limiter=limiter)

        return Route(path, _explaining(handle), methods=[method])

    async def upload(request: Request) -> Response:
        return await _upload(site, request)

    # Windows are pure computation: more at once would only contend for the interpreter and hold memory.
    computing = CapacityLimiter(2)
    return [
        route("/healthz", lambda visit: _json({"status": "ok", "entries": len(visit.standings)})),
        route(
            "/api/leaderboard/formatted",
            lambda visit: Response(formatted.encode(visit.standings), media_type="application/json"),
        ),
        route("/board/window", lambda visit: _json(table(visit)), limiter=computing),
        route("/board/sorts", _sorts, limiter=computing),
        route("/board/status", lambda visit: _json(status(visit))),
        route("/board/suggest", _suggest),
        route("/board/export", _export),
        route("/board/plotly.js", _plotly),
        route("/board/panel/{panel}", _panel, "POST"),
        route("/board/act/{action}", _act, "POST"),
        Route("/board/upload", _explaining(upload), methods=["POST"]),
        route("/board/upload/example", _example, "POST"),
        route("/board/upload/rename", _rename, "POST"),
        route("/board/upload/forget", _forget, "POST"),
        route("/board/upload/report", _report, "POST"),
    ]


def table(visit: Visit) -> dict[str, Any]:
    offset = visit["offset"]
    version = visit.board.snapshot().version
    return window(visit.selection, int(offset) if offset.isdecimal() and len(offset) < 10 else 0) | {"version": version}


def status(visit: Visit) -> dict[str, Any]:
    """What an open page polls, to learn of changes."""
    snapshot, standings = visit.board.snapshot(), visit.standings
    mistakes = [
        f"The suite '{key}' has a mistake in its file; `leaderboard suite list` names it."
        for key in snapshot.suites.mistakes
    ]
    return {
        "version": snapshot.version,
        "suite": standings.suite.key,
        "suites": [[key, suite.name] for key, suite in snapshot.suites.items()],
        "description": standings.description,
        "starter": standings.is_starter,
        "notices": [*visit.site.keeper.notices(standings), *mistakes],
    }


def _explaining(handle: Callable[[Request], Awaitable[Response]]) -> Callable[[Request], Awaitable[Response]]:
    async def explained(request: Request) -> Response:
        try:
            return await handle(request)
        except LeaderboardError as error:
            return _json({"error": str(error)}, error.status if isinstance(error, actions.Refused) else 400)

    return explained


async def _fields(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_FIELD_BYTES:
            raise LeaderboardError(f"The request is over the limit of {_MOST_FIELD_BYTES >> 10} KB.")
    try:
        return msgspec.json.decode(body or b"{}", type=dict[str, str])
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise LeaderboardError("The request must be a JSON object whose values are strings.") from None


async def _upload(site: Site, request: Request) -> Response:
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > MAX_BYTES + _FORM_OVERHEAD:
        raise actions.Refused(413, uploads.TOO_BIG)
    try:
        async with request.form(
            max_files=MAX_FILES, max_fields=4
        ) as form:  # its files have no names on disk, and go when it closes
            streams = [
                (item.filename or "upload", item.file) for item in form.getlist("files") if isinstance(item, UploadFile)
            ]
            batch = await to_thread.run_sync(site.uploads.read, streams, str(form.get("suite") or DEFAULT_SUITE))
            return _json({"upload": site.uploads.keep(batch, str(form.get("upload", "")))})
    except HTTPException as error:
        raise LeaderboardError(
            uploads.TOO_MANY if "files" in error.detail else f"The upload was not readable: {error.detail}"
        ) from None


def _sorts(visit: Visit) -> Response:
    version = visit.board.snapshot().version
    return _json(first_pages(visit.selection, visit["sorts"].split(",")) | {"version": version})


def _example(visit: Visit) -> Response:
    with shipped("data/example.json").open("rb") as stream:
        batch = visit.site.uploads.read([("example.json", stream)], visit.suite.key)
    batch.notes.append(
        "The example has this model's published figures of June 2024. Its row on the board was partly re-scored later."
    )
    return _json({"upload": visit.site.uploads.keep(batch), "suite": DEFAULT_SUITE})


def _rename(visit: Visit) -> Response:
    if not clean(visit["name"]):
        raise LeaderboardError("Type a name first.")
    return _json({"run": visit.required_upload().rename(visit["run"], visit["name"])})


def _forget(visit: Visit) -> Response:
    visit.site.uploads.forget(visit["upload"])
    return _json({})


def _report(visit: Visit) -> Response:
    report = rank.report(visit, visit.required_upload())
    if visit["format"] == "markdown":
        return Response(phrases.as_markdown(visit.suite, report), media_type="text/markdown")
    return Response(msgspec.json.format(msgspec.json.encode(report)), media_type="application/json")


def _suggest(visit: Visit) -> Response:
    selection = visit.board.select({"suite": visit["suite"], "q": visit["q"]})
    standings, typed = selection.standings, visit["q"].casefold()
    # The shortest names first: they hold the least beside what was typed.
    rows = sorted(
        selection.order[:2000].tolist(),
        key=lambda at: len(standings.label(at).rpartition("/")[2]) if typed else 0,
    )
    exact = standings.named(typed)
    return _json(
        [
            [standings.columns["id"][at], standings.label(at), standings.set_up(at)]
            for at in dict.fromkeys([*exact, *rows])
        ][:8]
    )


def _export(visit: Visit) -> Response:
    format = visit.choice("format", export.FORMATS)
    name = f"{visit.suite.key}.{'md' if format == 'markdown' else format}"
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(export.render(visit.selection, format), media_type=export.FORMATS[format], headers=headers)


def _panel(visit: Visit) -> Response:
    if visit["panel"] not in PANELS:
        raise actions.Refused(404, "There is no such tab.")
    return HTMLResponse(PANELS[visit["panel"]](visit))


def _act(visit: Visit) -> Response:
    message, saved = actions.perform(visit["action"], visit)
    return _json({"message": message, "saved": saved}, 200 if saved else 202)


def _plotly(_: Visit) -> Response:
    headers = {"content-encoding": "gzip", "cache-control": "max-age=86400"}
    return Response(plotly_script.compressed(), headers=headers, media_type="text/javascript")


def _json(data: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(data), status, {"cache-control": "no-store"}, "application/json")
