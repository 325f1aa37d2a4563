"""Make the synthetic sample: an invented city in the open Atlantic. Usage: generate.py [FOLDER]"""

import gzip
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats
from geodbscan._core.sphere import Plane

CITY = Plane(38.5, -40.0)
TURN = np.radians(-18)
AVENUES_M, STREETS_M = np.arange(-3000, 3001, 250), np.arange(-2100, 2101, 150)
BRIDGES_M = (-1200, 0, 1350)
DAYS = 14
#: The hours around which each kind of place is busy, and how busy it is at weekends.
RHYTHMS = {
    "street": ([(9, 2.5), (14, 3.5), (19, 3)], 0.9),
    "commuter": ([(8, 0.9), (8, 1.2), (18, 1.3)], 0.25),
    "nightlife": ([(23, 1.3), (1, 1.3)], 2.6),
    "airport": ([(12, 1.5), (15, 1.5), (16, 4)], 1.0),
}
#: The kind, metres east and north on the grid, and trips of each busy place.
VENUES = [
    ("commuter", -250, 0, 1500), ("commuter", -1500, 900, 700), ("commuter", 250, 1350, 600),
    ("commuter", -1000, -1200, 550), ("commuter", 2250, 0, 450), ("commuter", -2500, -150, 380),
    ("nightlife", 250, -750, 800), ("nightlife", 500, -1350, 520), ("nightlife", -750, 600, 480),
    ("nightlife", 2000, -900, 400), ("nightlife", -1750, -600, 340),
    ("airport", 4250, 1350, 900), ("airport", 4750, 1350, 650), ("airport", -4000, -1200, 420),
]  # fmt: skip
#: A name for each of those places.
VENUE_NAMES = [
    "Central Station", "West Station", "North Station", "South Station", "Ferry Terminal",
    "Bus Station", "Opera House", "Arena", "Old Theatre", "Casino", "Concert Hall", "Terminal 1",
    "Terminal 2", "West Airfield",
]  # fmt: skip


def in_river(xy: Floats) -> Flags:
    return np.abs(xy[:, 0] - 1250 - 260 * np.sin(xy[:, 1] / 800)) < 170


def degrees(xy: Floats) -> Floats:
    """Longitude and latitude of metres on the street grid."""
    turn = np.array([[np.cos(TURN), np.sin(TURN)], [-np.sin(TURN), np.cos(TURN)]])
    return np.column_stack(CITY.to_points(np.asarray(xy, float) @ turn)[::-1]).round(6)


def street_pickups(random: np.random.RandomState) -> Floats:
    centres = [((-300, 0), 900, 5000), ((-500, 0), 1800, 13_000), ((2100, -300), 520, 1500)]
    xy = np.vstack([random.normal(centre, spread, (n, 2)) for centre, spread, n in centres])
    on_avenue, at_corner = random.rand(len(xy)) < 0.6, random.rand(len(xy)) < 0.3
    xy[on_avenue | at_corner, 0] = (xy[on_avenue | at_corner, 0] / 250).round() * 250
    xy[~on_avenue | at_corner, 1] = (xy[~on_avenue | at_corner, 1] / 150).round() * 150
    doors = np.repeat(xy[4000:7600:60], random.randint(50, 260, 60), axis=0)  # hotels and shops
    xy = np.vstack([xy, doors + random.normal(0, 9, doors.shape)])
    return xy[(np.abs(xy) <= [3000, 2100]).all(axis=1) & ~in_river(xy)]


def times(random: np.random.RandomState, kind: str, count: int) -> Any:
    peaks, weekend = RHYTHMS[kind]
    weights = np.where(np.arange(DAYS) % 7 >= 5, weekend, 1.0)
    day = random.choice(DAYS, count, p=weights / weights.sum())
    middle, spread = np.array(peaks)[random.randint(len(peaks), size=count)].T
    seconds = day * 86400 + random.normal(middle, spread) % 24 * 3600
    return np.datetime64("2026-03-02") + seconds.astype("timedelta64[s]")


def pickups() -> pd.DataFrame:
    random = np.random.RandomState(2026)  # Unlike Generator's, its stream never changes.
    groups = [("street", street_pickups(random))]
    groups += [(kind, random.normal((x, y), (28, 6), (n, 2))) for kind, x, y, n in VENUES]
    xy = np.vstack([places for _, places in groups])
    lon, lat = degrees(xy + random.normal(0, 7, xy.shape)).T
    table = pd.DataFrame(
        {
            "pickup_datetime": np.concatenate([times(random, k, len(p)) for k, p in groups]),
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
    return table.sort_values("pickup_datetime", kind="stable")


def streets() -> list[tuple[str, str, Any]]:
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
    text = pickups().to_csv(index=False, lineterminator="\n")
    (folder / "synthetic-pickups.csv.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    (folder / "synthetic-streets.geojson").write_text(geojson(streets()))
    (folder / "synthetic-districts.geojson").write_text(geojson(districts()))
    stands = {"Central Station": (-250, 0), "Terminal 1": (4250, 1350), "Old Market": (-3000, 2100)}
    venues = {name: (x, y) for name, (_, x, y, _) in zip(VENUE_NAMES, VENUES, strict=True)}
    for kind, places in (("stands", stands), ("landmarks", venues)):
        lon, lat = degrees(list(places.values())).T
        table = pd.DataFrame({"name": list(places), "lat": lat, "lon": lon})
        table.to_csv(folder / f"synthetic-{kind}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
