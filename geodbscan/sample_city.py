"""Make the synthetic sample: an invented city in the open Atlantic."""

import gzip
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geodbscan._core.arrays import Flags, Floats
from geodbscan._core.sphere import Plane

CITY = Plane(38.5, -40.0)
TURN = np.radians(-18)
AVENUES_M, STREETS_M = np.arange(-3000, 3001, 250), np.arange(-2100, 2101, 150)
BRIDGES_M = (-1200, 0, 1350)
#: Twelve weeks from a Monday.
DATES = np.arange("2026-03-02", "2026-05-25", dtype="datetime64[D]")
#: The whole city is this many times as busy on the last day as on the first.
CITY_GROWTH = 1.3
#: Weather and the like move a whole day's trips by about this share.
DAILY_SPREAD = 0.08

#: The middle of the offices and shops, in metres on the street grid.
CENTRE_M = (-300, 0)
#: A taxi's speed along the streets on empty roads, and at the height of the rush hour.
FREE_KMH, RUSH_KMH = 30, 17
#: The meter starts at the first amount, and adds the others for each kilometre and each minute.
TARIFF = 3.0, 1.5, 0.25


class Rhythm(NamedTuple):
    """When in the week a place is busy.

    Attributes
    ----------
    peaks_h
        The middle and the standard deviation of each equal share of a day's trips. Hours past 24
        are the next morning's.
    weekdays
        How busy each day is, from Monday.
    """

    peaks_h: list[tuple[float, float]]
    weekdays: tuple[float, ...] = (1, 1, 1, 1, 1, 1, 1)


WORKING_WEEK = (1, 1, 1, 1, 1, 0.25, 0.25)
ALL_DAY = Rhythm([(9, 2.5), (14, 3.5), (19, 3)], (1, 1, 1, 1, 1, 0.9, 0.9))
MORNING = Rhythm([(8, 0.9), (8, 1.2)], WORKING_WEEK)
EVENING = Rhythm([(18, 1.0), (19, 1.5)], WORKING_WEEK)
RUSH_HOURS = Rhythm([(8, 0.9), (8, 1.2), (18, 1.3)], WORKING_WEEK)
DAYTIME = Rhythm([(12, 1.5), (15, 1.5), (16, 4)])
NIGHTLIFE = Rhythm([(23, 1.3), (25, 1.3)], (1, 1, 1, 1.3, 2.6, 2.6, 1))
WEEKEND = Rhythm([(12, 2), (17, 2)], (1, 1, 1, 1, 1, 8, 8))
WEEKEND_NIGHTS = Rhythm([(24.5, 1)], (0, 0, 0, 0, 1, 1, 0))
CLOSING_TIME = Rhythm([(22.3, 0.5)])
ONE_EVENING = Rhythm([(18, 0.8)])


def growing(times: float) -> Floats:
    """A level for each date, which ends at so many times its start."""
    return np.geomspace(1, times, len(DATES))


def between(first: str, last: str) -> Floats:
    """A level of 1 on these dates and those between them, and of 0 on the others."""
    return np.isin(DATES, np.arange(np.datetime64(first), np.datetime64(last) + 1)).astype(float)


def only_on(*dates: str) -> Floats:
    """A level of 1 on these dates, and of 0 on the others."""
    return np.isin(DATES, np.array(dates, "datetime64[D]")).astype(float)


STEADY = growing(1)
FIXTURES = only_on(
    "2026-03-07", "2026-03-18", "2026-03-29", "2026-04-10", "2026-04-21", "2026-05-07", "2026-05-16"
)


class Place(NamedTuple):
    """A busy place.

    Attributes
    ----------
    xy_m
        Metres east and north on the street grid.
    trips, rhythm
        How many it has in all, and when in the week.
    levels
        How busy it is on each date, against the city as a whole.
    spread_m
        The standard deviation of its trips' positions, east and north.
    """

    xy_m: tuple[float, float]
    trips: int
    rhythm: Rhythm
    levels: Floats = STEADY
    spread_m: tuple[float, float] = (28, 6)


LANDMARKS = {
    "Central Station": Place((-250, 0), 2100, RUSH_HOURS),
    "West Station": Place((-1500, 900), 980, MORNING),
    "North Station": Place((250, 1350), 840, MORNING),
    "South Station": Place((-1000, -1200), 770, EVENING),
    "Ferry Terminal": Place((2250, 0), 630, WEEKEND),
    "Bus Station": Place((-2500, -150), 530, RUSH_HOURS, growing(0.15)),
    "Opera House": Place((250, -750), 1120, NIGHTLIFE),
    "Arena": Place((500, -1350), 600, CLOSING_TIME, FIXTURES),
    "Old Theatre": Place((-750, 600), 670, NIGHTLIFE),
    "Casino": Place((2000, -900), 560, NIGHTLIFE),
    "Concert Hall": Place((-1750, -600), 480, EVENING),
    "Terminal 1": Place((4250, 1350), 1260, DAYTIME),
    "Terminal 2": Place((4750, 1350), 910, DAYTIME, growing(3)),
    "West Airfield": Place((-4000, -1200), 590, DAYTIME),
}
#: These are in no file of landmarks, so only the trips show them.
OTHER_PLACES = {
    "new hotel": Place((2500, 900), 300, ALL_DAY, between("2026-04-13", "2026-05-24"), (9, 6)),
    "closed club": Place((-2250, -1500), 200, NIGHTLIFE, between("2026-03-02", "2026-04-04")),
    "festival": Place((-2250, 1500), 330, CLOSING_TIME, between("2026-04-17", "2026-04-19")),
    "rail failure": Place((250, 1350), 90, ONE_EVENING, only_on("2026-03-24")),
    "late bars": Place((1900, 1650), 50, WEEKEND_NIGHTS, spread_m=(40, 6)),
}
PLACES = LANDMARKS | OTHER_PLACES


def in_river(xy: Floats) -> Flags:
    return np.asarray(np.abs(xy[:, 0] - 1250 - 260 * np.sin(xy[:, 1] / 800)) < 170)


def degrees(xy: ArrayLike) -> Floats:
    """Longitude and latitude of metres on the street grid."""
    turn = np.array([[np.cos(TURN), np.sin(TURN)], [-np.sin(TURN), np.cos(TURN)]])
    return np.column_stack(CITY.to_points(np.asarray(xy, float) @ turn)[::-1]).round(6)


def street_pickups(random: np.random.RandomState) -> Floats:
    centres = [((-300, 0), 900, 7000), ((-500, 0), 1800, 18_000), ((2100, -300), 520, 2100)]
    xy = np.vstack([random.normal(centre, spread, (n, 2)) for centre, spread, n in centres])
    on_avenue, at_corner = random.rand(len(xy)) < 0.6, random.rand(len(xy)) < 0.3
    xy[on_avenue | at_corner, 0] = (xy[on_avenue | at_corner, 0] / 250).round() * 250
    xy[~on_avenue | at_corner, 1] = (xy[~on_avenue | at_corner, 1] / 150).round() * 150
    doors = np.repeat(xy[5600:10_400:80], random.randint(70, 360, 60), axis=0)  # hotels and shops
    xy = np.vstack([xy, doors + random.normal(0, 9, doors.shape)])
    return xy[(np.abs(xy) <= [3000, 2100]).all(axis=1) & ~in_river(xy)]


def times(random: np.random.RandomState, rhythm: Rhythm, levels: Floats, count: int) -> Any:
    """So many times, with a rhythm through the week and a level for each date."""
    weights = levels * np.resize(rhythm.weekdays, len(DATES))
    day = random.choice(len(DATES), count, p=weights / weights.sum())
    peak = random.randint(len(rhythm.peaks_h), size=count)
    middle_h, spread_h = np.array(rhythm.peaks_h)[peak].T
    # The last night's small hours go round to the first morning, so that every week is whole.
    hours = (24 * day + random.normal(middle_h, spread_h)) % (24 * len(DATES))
    return DATES[0] + (3600 * hours).astype("timedelta64[s]")


def near_hour(moments: Any, peak_h: float) -> Floats:
    """How near each time is to this hour of a working day: 1 at the hour, and 0 far from it."""
    days = moments.astype("datetime64[D]")
    hours = (moments - days) / np.timedelta64(1, "h")
    return np.asarray(np.exp(-(((hours - peak_h) / 2) ** 2)) * np.is_busday(days))


def destinations(random: np.random.RandomState, xy: Floats, moments: Any) -> Floats:
    """Where rides from these pickups end: central in the morning, and outlying in the evening."""
    inward = 0.3 + 0.6 * near_hour(moments, 8) - 0.25 * near_hour(moments, 18.5)
    outward = 0.2 - 0.15 * near_hour(moments, 8) + 0.55 * near_hour(moments, 18.5)
    from_centre_m = np.hypot(*(xy - CENTRE_M).T)
    central = xy[from_centre_m < 800]
    outlying = xy[from_centre_m > 1800]
    ends = xy.copy()
    too_near = np.ones(len(xy), bool)
    while too_near.any():  # Nobody takes a taxi round the corner.
        count = int(too_near.sum())
        luck = random.rand(count)
        choices = [pool[random.randint(len(pool), size=count)] for pool in (central, outlying, xy)]
        tests = [luck < inward[too_near], luck > 1 - outward[too_near], luck >= 0]
        ends[too_near] = np.select([test[:, None] for test in tests], choices)
        too_near = np.hypot(*(ends - xy).T) < 500
    return ends


def rides(xy: Floats, moments: Any) -> pd.DataFrame:
    """The drop-off and the fare for each pickup. A few of them are bad, as in real files."""
    random = np.random.RandomState(2027)  # A stream of its own, so the pickups do not depend on it.
    ends = destinations(random, xy, moments)
    along_streets_km = np.abs(ends - xy).sum(axis=1) / 1000
    rush = np.maximum(near_hour(moments, 8), near_hour(moments, 18))
    kmh = (FREE_KMH + (RUSH_KMH - FREE_KMH) * rush) * random.lognormal(0, 0.15, len(xy))
    minutes = 0.5 + 60 * along_streets_km / kmh
    start, per_km, per_minute = TARIFF
    # Four decimals are about 10 m, and keep the file small.
    lon, lat = degrees(ends).round(4).T
    table = pd.DataFrame(
        {
            "dropoff_datetime": moments + (60 * minutes).astype("timedelta64[s]"),
            "dropoff_longitude": lon,
            "dropoff_latitude": lat,
            "fare": (2 * (start + per_km * along_streets_km + per_minute * minutes)).round() / 2,
        }
    )
    position = ["dropoff_longitude", "dropoff_latitude"]
    zero, blank, instant, endless = np.split(random.permutation(len(xy))[:300], [180, 220, 270])
    table.loc[zero, position] = 0.0
    table.loc[blank, position] = np.nan
    table.loc[instant, "dropoff_datetime"] = moments[instant]
    table.loc[endless, "dropoff_datetime"] = moments[endless] + np.timedelta64(23, "h")
    return table


def pickups() -> pd.DataFrame:
    random = np.random.RandomState(2026)  # Unlike Generator's, its stream never changes.
    city = growing(CITY_GROWTH) * random.lognormal(0, DAILY_SPREAD, len(DATES))
    positions = [street_pickups(random)]
    moments = [times(random, ALL_DAY, city, len(positions[0]))]
    for place in PLACES.values():
        positions.append(random.normal(place.xy_m, place.spread_m, (place.trips, 2)))
        moments.append(times(random, place.rhythm, city * place.levels, place.trips))
    xy = np.vstack(positions)
    lon, lat = degrees(xy + random.normal(0, 7, xy.shape)).T
    table = pd.DataFrame(
        {
            "pickup_datetime": np.concatenate(moments),
            "fleet": random.choice(["blue", "green"], len(xy), p=[0.7, 0.3]),
            "pickup_longitude": lon,
            "pickup_latitude": lat,
        }
    )
    position = ["pickup_longitude", "pickup_latitude"]
    zero, blank, swapped, wild, stray = np.split(
        random.permutation(len(xy))[:420], [350, 395, 407, 412]
    )
    table.loc[zero, position] = 0.0
    table.loc[blank, position] = np.nan
    table.loc[swapped, position] = table.loc[swapped, position[::-1]].to_numpy()
    table.loc[wild, "pickup_latitude"] = 404.7
    table.loc[stray, "pickup_longitude"] = random.uniform(-30, -5, len(stray)).round(6)
    table = table.join(rides(xy, np.concatenate(moments)))
    return table.sort_values("pickup_datetime", kind="stable")


def streets() -> list[tuple[str, str, Any]]:
    ways: list[tuple[str, ArrayLike]]
    ways = [(f"Avenue {i}", [(x, y) for y in STREETS_M]) for i, x in enumerate(AVENUES_M, 1)]
    ways += [(f"Street {i}", [(x, y) for x in AVENUES_M]) for i, y in enumerate(STREETS_M, 1)]
    ways += [("East Airport Road", [(3000, 1350), (4900, 1350)])]
    ways += [("West Airfield Road", [(-3000, -1200), (-4150, -1200)])]
    lines = []
    for name, corners in ways:
        xy = np.array(corners, float)
        is_bridge = np.ptp(xy[:, 1]) == 0 and xy[0, 1] in BRIDGES_M
        wet = in_river((xy[1:] + xy[:-1]) / 2) & (not is_bridge)
        pieces = [piece for piece in np.split(xy, np.flatnonzero(wet) + 1) if len(piece) > 1]
        lines.append((name, "MultiLineString", [degrees(piece).tolist() for piece in pieces]))
    return lines


def districts() -> list[tuple[str, str, Any]]:
    boxes = {
        "West End": (-4400, -2300, -1125, 2300),
        "North Centre": (-1125, 225, 1250, 2300),
        "South Centre": (-1125, -2300, 1250, 225),
        "East Bank": (1250, -2300, 3200, 2300),
        "Airport": (3200, 800, 5200, 1900),
    }
    return [
        (name, "Polygon", [degrees([(w, s), (e, s), (e, n), (w, n), (w, s)]).tolist()])
        for name, (w, s, e, n) in boxes.items()
    ]


def geojson(shapes: list[tuple[str, str, Any]]) -> str:
    features = [
        {
            "type": "Feature",
            "properties": {"name": name},
            "geometry": {"type": kind, "coordinates": xy},
        }
        for name, kind, xy in shapes
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"


def write(folder: Path) -> None:
    """Write its pickups, streets, districts, stands and landmarks in a folder."""
    text = pickups().to_csv(index=False, lineterminator="\n")
    (folder / "synthetic-pickups.csv.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    (folder / "synthetic-streets.geojson").write_text(geojson(streets()))
    (folder / "synthetic-districts.geojson").write_text(geojson(districts()))
    stands = {"Central Station": (-250, 0), "Terminal 1": (4250, 1350), "Old Market": (-3000, 2100)}
    landmarks = {name: place.xy_m for name, place in LANDMARKS.items()}
    for kind, places in (("stands", stands), ("landmarks", landmarks)):
        lon, lat = degrees(list(places.values())).T
        table = pd.DataFrame({"name": list(places), "lat": lat, "lon": lon})
        table.to_csv(folder / f"synthetic-{kind}.csv", index=False, lineterminator="\n")
