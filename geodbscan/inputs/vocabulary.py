"""The words of column names, in English, Spanish, Portuguese, French and German.

Words are written in lower case without accents. To recognise another wording, add it here.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_WORDS = {
    "pickup": """pickup pickups pick pu start starting started begin origin orig from source src
        boarding departure o origen inicio inicial recogida salida partida subida desde origem
        embarque recolha depart debut origine prise montee abholung abhol abholort abfahrt abfahrts
        einstieg einstiegs beginn von""",
    "dropoff": """dropoff dropoffs drop do end ending ended finish destination dest dst to arrival
        alighting d destino fin final llegada bajada hasta fim desembarque chegada arrivee depose
        descente ziel ende ankunft ankunfts ausstieg ausstiegs nach""",
    "lat": "lat latitude latitudes latitud breite breitengrad",
    "lon": "lon lng long longitude longitudes longitud lange laenge langengrad laengengrad",
    "y": "y northing norte hochwert nordwert",
    "x": "x easting este rechtswert ostwert",
    "point": """point geometry geom wkt location position polyline shape coordinates coords
        ubicacion punto geometria coordenadas localizacao ponto geometrie coordonnees standort
        punkt koordinaten""",
    "date": "date fecha data datum",
    "clock": "time hora horario heure zeit uhrzeit",
    "instant": "datetime timestamp ts dt at epoch horodatage zeitstempel zeitpunkt",
    "duration": """duration wait waiting travel elapsed secs sec seconds minutes min mins duracion
        duracao duree dauer""",
    "zone": "zone zona tract area district borough",
    "name": """name label title description nombre descripcion nome descricao nom libelle
        bezeichnung""",
    "count": """count counts weight trips rides n viajes viagens courses fahrten anzahl frequency
        freq""",
    "filler": """up off trip ride tpep lpep gps wgs wgs84 84 deg degrees decimal dd coord
        coordinate coordenada coordonnee koordinate geo geografische of the de del da la en charge
        viaje viagem corrida course fahrt utc local num number total""",
    "id": "id",
}
_KIND = {word: kind for kind, words in _WORDS.items() for word in words.split()}
# Words that may be run together, as in "pickuplatitude". Short ones would match by accident.
_JOINABLE = sorted(
    [word for word in _KIND if len(word) > 2] + ["pu", "do", "id", "x", "y"], key=len, reverse=True
)
#: A longer cell is prose and not a name. The limit also bounds the recursion in `_split`.
_LONGEST_NAME = 120


class Meaning(NamedTuple):
    """What a column's name says."""

    kinds: tuple[str, ...]  # in the order written
    others: tuple[str, ...]  # words that are not in the table
    words: tuple[str, ...]


def plain(name: str) -> str:
    """A name without case, accents, spacing or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


@lru_cache(maxsize=4096)
def meaning(name: str) -> Meaning:
    """Split a column's name into words, and look up the kind of each."""
    if len(name) > _LONGEST_NAME:
        return Meaning((), (name,), (name,))
    bare = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    pieces = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).casefold())
    words = [word for piece in pieces for word in _split(piece) or (piece,)]
    # In Portuguese, "do" inside a name means "of the".
    words = [w for i, w in enumerate(words) if w != "do" or i in (0, len(words) - 1)]
    kinds = tuple(_KIND[word] for word in words if _KIND.get(word, "filler") != "filler")
    return Meaning(kinds, tuple(word for word in words if word not in _KIND), tuple(words))


@lru_cache(maxsize=4096)
def _split(piece: str) -> tuple[str, ...]:
    """The known words that make up the whole piece, or none."""
    if piece in _KIND:
        return (piece,)
    for word in _JOINABLE:
        if (
            piece.startswith(word)
            and len(piece) > len(word)
            and (rest := _split(piece[len(word) :]))
        ):
            return (word, *rest)
    return ()
