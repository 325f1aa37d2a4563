"""Small tables of rides, and the check that a replay of one could really have happened."""

import numpy as np
import pandas as pd

from tests.builders import HOME, RADIUS_M, at, frame

MONDAY = pd.Timestamp("2026-03-02")


def rides(starts_m, ends_m, times_s, durations_s, origin=HOME, **columns):
    """Positions are metres east and north of the origin, and times are seconds from a Monday."""
    (lat, lon), (end_lat, end_lon) = (at(one, origin).T for one in (starts_m, ends_m))
    time = MONDAY + pd.to_timedelta(np.round(times_s), "s")
    end_time = time + pd.to_timedelta(np.round(durations_s), "s")
    return pd.DataFrame(
        {
            "pickup_lat": lat,
            "pickup_lon": lon,
            "pickup_time": time,
            "dropoff_lat": end_lat,
            "dropoff_lon": end_lon,
            "dropoff_time": end_time,
            **columns,
        }
    )


#: Homes, and the offices 3 km east of them.
STATIONS = frame([(0, 0), (3000, 0)], station=[1, 2], name=["Homes", "Offices"])


def commutes(seed=0, days=3, per_day=240, **columns):
    """Rides from the homes to the offices from 07:00 to 10:00, and back from 16:00 to 19:00."""
    random, count = np.random.default_rng(seed), days * per_day
    is_back = np.arange(count) % 2
    times_s = (
        np.arange(count) // per_day * 86400 + (7 + 9 * is_back + random.uniform(0, 3, count)) * 3600
    )
    starts, ends = (
        np.c_[3000 * side, 0 * side] + random.normal(0, 120, (count, 2))
        for side in (is_back, 1 - is_back)
    )
    table = rides(starts, ends, times_s, random.uniform(500, 900, count), **columns)
    return table.sort_values("pickup_time", ignore_index=True)


def green_cabs(path):
    """A day's sound green-cab rides in New York: every other one, and the rest."""
    table = pd.read_parquet(path).query("service == 'green'")
    short_names = {"latitude": "lat", "longitude": "lon", "datetime": "time"}
    is_sound = (
        (table["dropoff_datetime"] - table["pickup_datetime"]).dt.total_seconds().between(60, 7200)
    )
    for end in ("pickup", "dropoff"):
        table = table.rename(columns={f"{end}_{a}": f"{end}_{b}" for a, b in short_names.items()})
        is_sound &= table[f"{end}_lat"].between(40.49, 40.92) & table[f"{end}_lon"].between(
            -74.27, -73.68
        )
    return table[is_sound][::2], table[is_sound][1::2]


def great_circle_m(lat, lon, other_lat, other_lon):
    lat, lon, other_lat, other_lon = np.radians([lat, lon, other_lat, other_lon])
    half = np.sin((lat - other_lat) / 2) ** 2
    half += np.cos(lat) * np.cos(other_lat) * np.sin((lon - other_lon) / 2) ** 2
    return 2 * RADIUS_M * np.arcsin(np.sqrt(half))


def assert_possible(table, fleet):
    """No car is in two places or too fast, and the summary's figures are those of the rows."""
    summary, replay = fleet.summary, fleet.replay
    assert len(replay) == len(table)
    assert replay["car"].isna().equals(replay["wait_s"].isna())
    assert replay["car"].dropna().between(1, summary["cars"]).all()
    assert replay["wait_s"].dropna().between(0, 600 + 1e-6).all()
    calls = replay[replay["outcome"].isin(["fetched", "lost"])]
    assert np.isclose(summary["within_5_min"], (calls["wait_s"] <= 300).mean())
    assert np.isclose(summary["lost_share"], calls["wait_s"].isna().mean())
    assert np.isclose(summary["mean_wait_s"], calls["wait_s"].mean())

    jobs = table.assign(car=replay["car"].array, wait_s=replay["wait_s"].array).dropna(subset="car")
    jobs["start_s"] = (jobs["pickup_time"] - MONDAY).dt.total_seconds() + jobs["wait_s"]
    jobs["end_s"] = (jobs["dropoff_time"] - MONDAY).dt.total_seconds() + jobs["wait_s"]
    jobs = jobs.sort_values(["car", "start_s"])
    before = jobs.groupby("car").shift()
    gap_m = great_circle_m(
        before["dropoff_lat"], before["dropoff_lon"], jobs["pickup_lat"], jobs["pickup_lon"]
    )
    least_s = gap_m / (max(summary["speed_kmh"]) / 3.6 * 1.0001)
    assert not (jobs["start_s"] - before["end_s"] < least_s - 1e-6).any()
