"""Answer only the person who started the app, and only from the app's own page."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from geodbscan.report.maps import basemap

HOST = "127.0.0.1"
_MAP_FILES = " ".join(script["url"] for script in basemap.SCRIPTS.values())
#: The browser itself then lets the page reach nothing but this server and the map's own hosts.
_POLICY = (
    f"default-src 'none'; script-src 'self' {_MAP_FILES}; "
    f"style-src 'self' 'unsafe-inline' {_MAP_FILES}; connect-src 'self' {basemap.TILE_SERVER}; "
    "img-src 'self' data: blob:; worker-src blob:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}
_NO_TOKEN = "Open the whole address that geodbscan printed when it started, with its token."


class Guard:
    """ASGI middleware that refuses a request with no token, another Host or another origin.

    The token comes in the address at first, and in a cookie from then on. A program may give it as
    `Authorization: token TOKEN`.

    Parameters
    ----------
    app, port
        What to guard, and where it listens.
    token, single_use_token
        The second is for starting a browser, whose command line other users can read.
    """

    def __init__(self, app: ASGIApp, port: int, token: str, single_use_token: str) -> None:
        self._app, self._token, self._single_use_token = app, token, single_use_token
        self._hosts = {f"{HOST}:{port}", f"localhost:{port}"}
        # Browsers share cookies between ports, so two apps need two names.
        self._cookie = f"geodbscan-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        refusal = self._refusal(request)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if not refusal and "token" in request.query_params:
                    cookie = Response()
                    cookie.set_cookie(self._cookie, self._token, httponly=True, samesite="lax")
                    headers.append("set-cookie", cookie.headers["set-cookie"])
            await send(message)

        answer = PlainTextResponse(refusal, 403) if refusal else self._app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> str | None:
        headers = request.headers
        host = headers.get("host")
        if host not in self._hosts:
            return "This app answers only at its own address."
        # A link elsewhere may lead to the page, which holds no data. Nothing else may be asked for.
        opens_page = request.url.path == "/" and headers.get("sec-fetch-dest") == "document"
        is_own_site = headers.get("sec-fetch-site", "none") in ("same-origin", "none") or opens_page
        if not is_own_site or headers.get("origin", f"http://{host}") != f"http://{host}":
            return "This app answers only its own page."
        in_address = request.query_params.get("token", "")
        if self._single_use_token and _is_same(in_address, self._single_use_token):
            self._single_use_token = ""
            return None
        in_header = headers.get("authorization", "").partition(" ")[2]
        given = in_address, in_header, request.cookies.get(self._cookie, "")
        return None if any(_is_same(one, self._token) for one in given) else _NO_TOKEN


def _is_same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode())
