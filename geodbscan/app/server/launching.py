"""Start the server on this computer alone, and open a browser on it."""

import logging
import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable, Sequence
from pathlib import Path

from geodbscan.errors import InputError

#: GDAL tells a file's format by its contents, and these formats are instructions to read other
#: files or to ask a server. An upload in one of them could lead outside the workspace.
_FORMATS_THAT_LEAD_ELSEWHERE = (
    "OGR_VRT,VRT,GDALG,GTI,ADBC,AIVector,GPSBabel,GML,MapInfo File,MiraMonVector,PDS4,OGR_PDS,"
    "VICAR,HTTP,WFS,OAPIF,OGCAPI,CSW"
)


def serve(
    files: Sequence[str],
    folder: Path,
    port: int,
    *,
    opens_browser: bool,
    announce: Callable[[str, Path], None],
) -> None:
    """Run the app until Ctrl-C is pressed.

    Parameters
    ----------
    files
        To start with. The app may read them where they are.
    folder, port
        The workspace, and the port to listen on, or 0 for any that is free.
    opens_browser
        Whether to show the app in the user's browser.
    announce
        Is given the address to open and the workspace, once requests will be answered.

    Raises
    ------
    InputError
        If a file does not exist, or the workspace or the port cannot be used.
    """
    _confine_gdal()  # Before anything imports it.
    import uvicorn

    from geodbscan.app.server.guard import HOST, Guard
    from geodbscan.app.server.routes import application
    from geodbscan.app.server.warming import warm_up
    from geodbscan.app.work.changes import bring
    from geodbscan.app.work.desk import Desk
    from geodbscan.app.work.workspace import Workspace
    from geodbscan.inputs.sources import existing_file

    named = [Path(os.path.abspath(existing_file(file))) for file in files]
    with Workspace(folder, named).opened() as workspace, _listening(HOST, port) as listener:
        desk = Desk(workspace)
        if named:
            with desk.in_use():
                bring(desk, named)
        # The page shows each plan's warnings, so the terminal need not.
        logging.getLogger("geodbscan").setLevel(logging.ERROR)
        port = listener.getsockname()[1]
        token, single_use_token = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        address = f"http://{HOST}:{port}/?token="
        announce(address + token, workspace.folder)
        if opens_browser:  # A browser in the terminal would not return until it was closed.
            opening = [address + single_use_token]
            threading.Thread(target=webbrowser.open, args=opening, daemon=True).start()
        warm_up(desk.jobs)
        config = uvicorn.Config(
            Guard(application(desk), port, token, single_use_token),
            log_level="critical",  # Its log of requests would have the token.
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        try:
            uvicorn.Server(config).run([listener])
        finally:
            desk.jobs.cancel(only_views=False)


def _confine_gdal() -> None:
    os.environ["GDAL_SKIP"] = _FORMATS_THAT_LEAD_ELSEWHERE
    # GeoJSON may give its coordinate system as a link, which GDAL would follow. It has no switch
    # for the network, but gives up before it connects if its proxy is of no known kind.
    os.environ["GDAL_HTTP_PROXY"] = os.environ["GDAL_HTTPS_PROXY"] = "none://none"


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port))
    except OSError as fault:
        cause = os.strerror(fault.errno or 0)
        raise InputError(f"Cannot listen on port {port}: {cause}. Give --port 0 for any.") from None
    # Or else each small line of a stream would wait 40 ms for the one before to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
