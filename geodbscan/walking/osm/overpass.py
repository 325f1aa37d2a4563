"""Download streets and landmarks from an Overpass server, in one request.

The public servers' rules are at dev.overpass-api.de/overpass-doc/en/preface/commons.html. The
Overpass clients for Python hold a whole answer in memory as objects, so this uses requests.
"""

import time
from collections.abc import Callable, Sequence
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from geodbscan._core.downloaded import Downloaded
from geodbscan.errors import InputError
from geodbscan.walking.osm.download_area import EXTRACT_ADVICE, Box
from geodbscan.walking.osm.osm_forms import as_plain_pbf, form_of
from geodbscan.walking.osm.osm_places import PLACE_TAGS

PUBLIC_URL = "https://overpass-api.de/api/interpreter"
#: How long the server may work on the query. This is its own default.
_QUERY_S = 180
#: The time allowed to connect, for a silence (the query's time and a turn in the server's queue),
#: and for the whole answer.
CONNECT_S, SILENCE_S, ANSWER_S = 15.0, _QUERY_S + 20.0, 600.0
#: A public server allows one user about this much in a day.
MOST_BYTES = 1_000_000_000
_PIECE_BYTES = 1 << 20
#: The server has no turn free for this user (429), or is too busy for anyone (504).
_BUSY = (429, 504)
_TRIES = 3
#: The wait before another try if the server names none, and the longest that is sat out.
_WAIT_S, _LONGEST_WAIT_S = 30.0, 120.0


def download(boxes: Sequence[Box], url: str, doing: Callable[[str], object]) -> Downloaded:
    """Download all that `read_lines` uses in some boxes.

    Parameters
    ----------
    boxes
        From `area_around`.
    url
        The address of the server's interpreter.
    doing
        Is called with a few words on what is being waited for, to show as progress.

    Returns
    -------
    Downloaded
        The streets and places as the bytes of a PBF file.

    Raises
    ------
    InputError
        With the cause, unless the whole answer arrives and has streets in it.
    """
    host = urlsplit(url).hostname  # The rest of the address may hold a key.
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        answer = Path(scratch, "answer")
        try:
            _fetch(url, _query(boxes), answer, doing)
            if form_of(answer) is None:
                raise InputError("its answer is not OpenStreetMap data.")
            streets = as_plain_pbf(answer, Path(scratch))
        except InputError as fault:
            raise InputError(
                f"Cannot download the streets from {host}: {fault} Try again later, name another "
                f"server with --overpass-url, or {EXTRACT_ADVICE}."
            ) from None
        if not _has_streets(streets):
            raise InputError(
                f"{host} has no streets around the trips. Check that the trips are in the right "
                "place, and that the server for --overpass-url covers it."
            )
        return Downloaded(streets.read_bytes())


def _query(boxes: Sequence[Box]) -> str:
    """Overpass QL for every `highway` and the places in `PLACE_TAGS`, with all their nodes."""
    tags = ['["highway"]']
    tags += [f'["{key}"~"^({"|".join(values)})$"]' for key, values in PLACE_TAGS.items()]
    # A relation of another type, such as a route, would bring members from far outside the boxes.
    kinds = ("nw", 'relation["type"="multipolygon"]')
    bounds = [",".join(f"{edge:g}" for edge in box) for box in boxes]
    parts = [f"{kind}{tag}({edges});" for edges in bounds for tag in tags for kind in kinds]
    return f"[out:xml][timeout:{_QUERY_S}];({''.join(parts)});(._;>;);out body qt;"


def _fetch(url: str, query: str, path: Path, doing: Callable[[str], object]) -> None:
    """Save the server's answer to a query at `path`. A busy server is tried again after a wait."""
    import requests
    import urllib3

    headers = {"User-Agent": f"geodbscan/{version('geodbscan')} (plans taxi stations)"}
    try:
        for tries_left in reversed(range(_TRIES)):
            doing("Downloading the streets")
            with requests.post(
                url,
                {"data": query},
                headers=headers,
                timeout=(CONNECT_S, SILENCE_S),
                stream=True,
                allow_redirects=False,  # The outline goes only to the server that the user chose.
            ) as response:
                status = response.status_code
                wait_s = _wait_s(response.headers)
                if status == 200:
                    return _save(response.raw, path)
            if status not in _BUSY:
                raise InputError(f"it answered with HTTP status {status}.")
            if not tries_left or wait_s > _LONGEST_WAIT_S:
                raise InputError(f"it is too busy (HTTP status {status}).")
            doing(f"Waiting {wait_s:.0f} s for the busy street server")
            time.sleep(wait_s)
    except (requests.ReadTimeout, urllib3.exceptions.ReadTimeoutError):
        raise InputError(f"it sent nothing for the time limit of {SILENCE_S:g} s.") from None
    except requests.exceptions.SSLError:
        raise InputError("no secure connection could be made. Check its certificate.") from None
    except requests.RequestException:
        raise InputError("no connection could be made. Check the network.") from None
    except urllib3.exceptions.HTTPError:
        raise InputError("its answer was cut short.") from None
    except OSError as fault:
        raise InputError(f"its answer could not be stored ({fault.strerror}).") from None


def _wait_s(headers: Any) -> float:
    """How long a busy server asks to be left alone, which it may give in seconds or as a date."""
    asked = headers.get("Retry-After", "").strip()
    try:
        if asked.isdigit():
            return max(int(asked), 1)
        return max(parsedate_to_datetime(asked).timestamp() - time.time(), 1)
    except (ValueError, OverflowError):
        return _WAIT_S


def _save(body: Any, path: Path) -> None:
    """Write an answer's body as it arrives, so that a slow or endless one can be given up."""
    deadline = time.monotonic() + ANSWER_S
    with path.open("wb") as file:
        while piece := body.read1(_PIECE_BYTES, decode_content=True):
            file.write(piece)
            if file.tell() > MOST_BYTES:
                raise InputError(f"its answer is over the limit of {MOST_BYTES / 1e9:g} GB.")
            if time.monotonic() > deadline:
                raise InputError(f"its answer took over the time limit of {ANSWER_S:g} s.")


def _has_streets(path: Path) -> bool:
    import osmium

    ways = osmium.FileProcessor(path, osmium.osm.WAY)
    return any(True for _ in ways.with_filter(osmium.filter.KeyFilter("highway")))
