"""What the server answers.

The page asks for two things. It posts a *change* to the draft, and then gets the *view* of its
step, which comes as a first answer and then a whole one. The server renders all words and forms.
"""

import re
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from geodbscan.app.server.streaming import streamed
from geodbscan.app.views import downloads, page, problems
from geodbscan.app.views.answers import Asked
from geodbscan.app.work import changes, station_changes, uploads
from geodbscan.app.work.desk import Desk
from geodbscan.errors import InputError

_MOST_CHANGE_BYTES = 100_000
_CHANGES = [
    value
    for module in (changes, station_changes)
    for name, value in vars(module).items()
    if isinstance(value, type) and issubclass(value, changes.Change)
    if value is not changes.Change and not name.startswith("_")
]
_read_change = msgspec.json.Decoder(reduce(or_, _CHANGES)).decode


def application(desk: Desk) -> Starlette:
    """The app for one desk. It must be served behind a `Guard`."""
    routes = [
        Route("/", _index),
        Route("/app.js", lambda _: Response(page.script(), media_type="text/javascript")),
        Route("/app.css", lambda _: Response(page.style(), media_type="text/css")),
        Route("/api/view", _view),
        Route("/api/change", _change, methods=["POST"]),
        Route("/api/stop", _stop, methods=["POST"]),
        Route("/api/uploads/{batch}", _upload, methods=["PUT"]),
        Route("/download/file", _download_file),
        Route("/download/all", _download_all),
        Route("/download/fleet", _download_fleet),
        Route("/download/diff", _download_diff),
    ]
    app = Starlette(routes=routes, exception_handlers={InputError: _refused, OSError: _refused})
    app.state.desk = desk
    return app


def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


def _refused(request: Request, fault: Exception) -> Response:
    return JSONResponse({"refused": problems.sentence(fault, _desk(request).workspace)}, 400)


def _index(request: Request) -> Response:
    return HTMLResponse(page.shell())


async def _view(request: Request) -> Response:
    try:
        asked = msgspec.convert(dict(request.query_params), Asked, strict=False)
    except msgspec.ValidationError:
        asked = Asked()
    desk = _desk(request)
    return streamed(desk, lambda: page.messages(desk, asked), is_view=True)


async def _change(request: Request) -> Response:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_CHANGE_BYTES:
            raise InputError("That change is too long.")
    try:
        change = _read_change(body)
    except (msgspec.DecodeError, UnicodeError) as fault:
        raise InputError(f"That change cannot be read: {fault}.") from None
    desk = _desk(request)

    def make() -> Iterator[dict[str, Any]]:
        if not isinstance(change, changes.KeepScenario):  # That one waits for the plan on show.
            desk.jobs.cancel(only_views=True)
        try:
            change.make(desk)
        except Exception as fault:
            yield {"refused": problems.sentence(fault, desk.workspace)}

    return streamed(desk, make, is_view=False)


async def _stop(request: Request) -> Response:
    _desk(request).jobs.cancel(only_views=False)
    return JSONResponse({})


async def _upload(request: Request) -> Response:
    batch = request.path_params["batch"]
    if not re.fullmatch(changes.BATCH_NAME, batch):
        raise InputError("That is not the name of an upload.")
    name = uploads.safe_name(request.query_params.get("name", ""))
    path = _desk(request).workspace.stage(batch) / name
    if path.exists():
        raise InputError(f"Two of these files are called {name}. Drop them one after the other.")
    try:
        stated_bytes = int(request.headers.get("content-length", 0))
        await uploads.receive_file(request.stream(), path, stated_bytes)
    except ClientDisconnect:
        return Response(status_code=400)
    return JSONResponse({})


def _download_file(request: Request) -> Response:
    scenario, file = (request.query_params.get(name, "") for name in ("scenario", "file"))
    path = downloads.file_to_send(_desk(request).workspace, scenario, file)
    return FileResponse(path, filename=path.name)


def _download_all(request: Request) -> Response:
    archive = downloads.archive(_desk(request).workspace, request.query_params.get("scenario", ""))
    return _attachment(archive, "taxi-station-plan.zip", "application/zip")


def _download_fleet(request: Request) -> Response:
    desk = _desk(request)
    name, fleet_id = (request.query_params.get(key, "") for key in ("file", "fleet_id"))
    with desk.in_use():
        contents = downloads.fleet_file(desk, name, fleet_id)
    return _attachment(contents, name, "text/html" if name.endswith(".html") else "text/csv")


def _download_diff(request: Request) -> Response:
    desk, (a, b) = _desk(request), (request.query_params.get(name, "") for name in "ab")
    with desk.in_use():
        return _attachment(downloads.diff_page(desk, a, b), "diff.html", "text/html")


def _attachment(contents: bytes, name: str, media_type: str) -> Response:
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(contents, headers=headers, media_type=media_type)
