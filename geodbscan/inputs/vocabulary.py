"""The words of column names, in the languages that the manual lists.

A name is split into words at punctuation, at changes of case and between known words that are run
together. Each word is then looked up to find its kind: "tpep_pickupLatitude" has the kinds "pickup"
and "lat". Words of the kind "filler", such as "tpep", say nothing and are ignored.

To recognise another wording, add it here. Case and accents do not matter.
"""

# ruff: noqa: RUF001

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

# English, Spanish, Portuguese, French and German.
_WORDS = {
    "pickup": """pickup pickups pick pu start starting started begin origin orig from source src
        boarding departure o origen inicio inicial recogida salida partida subida desde origem
        embarque recolha depart debut origine prise montee abholung abhol abholort abfahrt abfahrts
        einstieg einstiegs beginn von""",
    "dropoff": """dropoff dropoffs drop do end ending ended finish destination dest dst to arrival
        off alighting d destino fin final llegada bajada hasta fim desembarque chegada arrivee
        depose descente ziel ende ankunft ankunfts ausstieg ausstiegs nach""",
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
    "zone": "zone zona tract area district borough taz geoid postcode zip zipcode ward",
    "name": """name label title description nombre descripcion nome descricao nom libelle
        bezeichnung""",
    "count": """count counts weight trips rides n viajes viagens courses fahrten anzahl frequency
        freq""",
    "filler": """up trip ride tpep lpep gps wgs wgs84 84 deg degrees decimal dd coord
        coordinate coordenada coordonnee koordinate geo geografische of the de del da la en charge
        viaje viagem corrida course fahrt utc local num number total""",
    "id": "id",
}
# Italian, Dutch, Turkish and Russian.
_MORE_WORDS = {
    "pickup": """partenza inizio prelievo salita ritiro
        vertrek ophaal ophalen instap herkomst oorsprong
        biniş alış alma başlangıç başlama kalkış
        посадка посадки подача подачи начало начала отправление отправления старта откуда""",
    "dropoff": """arrivo fine destinazione discesa
        aankomst bestemming eind einde uitstap afzet
        iniş bırakma bırakış bitiş varış hedef
        высадка высадки конец конца окончание окончания прибытие прибытия назначения завершения
        финиша куда""",
    "lat": "latitudine breedtegraad enlem enlemi широта",
    "lon": "longitudine lengtegraad boylam boylamı долгота",
    "point": """posizione locatie positie coördinaten konum konumu nokta noktası
        координаты точка точки геометрия""",
    "date": "tarih tarihi дата",
    "clock": "ora orario tijd saat saati zaman zamanı время",
    "instant": "tijdstip",
    "duration": """durata attesa duur reistijd wachttijd süre süresi bekleme
        длительность продолжительность ожидания пути""",
    "zone": "quartiere wijk bölge ilçe зона район",
    "name": """denominazione descrizione naam omschrijving ad adı isim ismi
        название наименование имя""",
    "count": """corse viaggi conteggio aantal ritten adet sayı sayısı
        количество число поездок поездки""",
    "filler": "di della corsa numero rit yolculuk ve и",
}
# Chinese, Japanese and Korean, which put no space between words.
_UNSPACED_WORDS = {
    "pickup": """上车 上車 上客 起点 起點 起始 出发 出發 开始 開始
        乗車 出発 発地 始点
        승차 탑승 출발 출발지 시작""",
    "dropoff": """下车 下車 下客 终点 終點 到达 到達 结束 結束 目的地
        降車 到着 着地 終点 終了
        하차 도착 도착지 종료 목적지""",
    "lat": "纬度 緯度 위도",
    "lon": "经度 經度 経度 경도",
    "point": "位置 地点 地點 위치 지점",
    "date": "日期 日付 年月日 날짜 일자",
    "clock": "时间 時間 时刻 時刻 시간 시각",
    "instant": "时间戳 時間戳 日時 일시",
    "duration": "时长 時長 等待 所要 待機 소요 대기",
    "zone": "区域 區域 地区 구역",
    "name": "名称 名稱 名字 站名 名前 場名 이름 명칭 장명 소명",
    "count": "数量 數量 次数 次數 订单数 件数 回数 건수 횟수",
    "filler": "坐标 坐標 座標 좌표",
    "id": "编号 編號 番号 번호",
}


def _without_accents(text: str) -> str:
    """Text without accents, with the Turkish dotless i as i. Korean syllables stay whole."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return unicodedata.normalize("NFC", "".join(letters)).replace("ı", "i")


_KIND = {
    word: kind
    for table in (_WORDS, _MORE_WORDS, _UNSPACED_WORDS)
    for kind, words in table.items()
    for word in _without_accents(words).split()
}
# Words that may be run together, as in "pickuplatitude". Short ones would match by accident.
_JOINABLE = sorted(
    [word for word in _KIND if len(word) > 2] + ["pu", "do", "id", "x", "y"], key=len, reverse=True
)
_UNSPACED = re.compile(
    "|".join(
        sorted(_without_accents(" ".join(_UNSPACED_WORDS.values())).split(), key=len, reverse=True)
    )
)
#: A first letter that stands for start or end, as in slon and e_time. In "E Long" it means east.
_INITIAL = re.compile(
    r"^(?!e[\W_]+lo?n)([se])[\W_]*(?=(lat|lon|lng|time|date)(g|itude|gitude)?(?![a-z]))"
)
#: A longer cell is prose and not a name. The limit also bounds the recursion in `_split`.
_LONGEST_NAME = 120


class Meaning(NamedTuple):
    """What a column's name says.

    Attributes
    ----------
    kinds
        The kind of each known word, such as "pickup" or "lat", in the order written. Fillers are
        left out.
    others
        The words that are not in the vocabulary.
    words
        All the words, in lower case and without accents.
    """

    kinds: tuple[str, ...]
    others: tuple[str, ...]
    words: tuple[str, ...]


def plain(name: str) -> str:
    """A name without case, accents, spacing or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def end_of_trip(name: str) -> str | None:
    """The one end of a trip that a name speaks of, "pickup" or "dropoff", or else None."""
    ends = {"pickup", "dropoff"} & set(meaning(name).kinds)
    return ends.pop() if len(ends) == 1 else None


@lru_cache(maxsize=4096)
def meaning(name: str) -> Meaning:
    """Split a column's name into words, and look up the kind of each."""
    if len(name) > _LONGEST_NAME:
        return Meaning((), (name,), (name,))
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _without_accents(name)).casefold()
    text = _INITIAL.sub(lambda initial: "start " if initial[1] == "s" else "end ", text)
    pieces = re.findall(r"[^\W\d_]+|\d+", _UNSPACED.sub(r" \g<0> ", text))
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
    if piece.isdecimal():  # Rows of data are tried as headers too, and are mostly numbers.
        return ()
    for word in _JOINABLE:
        if piece.startswith(word):
            rest = _split(piece.removeprefix(word))
            if rest:
                return (word, *rest)

    return ()
