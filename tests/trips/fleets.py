"""Seeded fleets with every fault, and the rules of docs/traces.md in plain Python."""

import math
import random
from itertools import groupby, pairwise

import pandas as pd

from tests.builders import HOME, RADIUS_M

START = pd.Timestamp("2024-03-14")


def fleet(seed, cabs=4, pings=400, faults=0.02):
    """Shuffled pings, with flicker, gaps, jumps, lost fixes and repeats at about this rate each."""
    draw, rows = random.Random(seed), []
    for cab in range(cabs):
        (lat, lon), second, state, heading, off = HOME, draw.randrange(600), cab % 2, 0, 0
        for _ in range(pings):
            wait = draw.randrange(601, 1500) if draw.random() < faults else draw.choice([3, 30, 90])
            heading += draw.gauss(0, 0.5)
            step = min(wait, 120) * draw.choice([0, 5e-5, 8e-5])
            lat, lon = lat + step * math.cos(heading), lon + step * math.sin(heading)
            second, state = second + wait, state ^ (draw.random() < 0.12)
            off = draw.randint(1, 3) if draw.random() < faults else max(off - 1, 0)
            place = (0.0, 0.0) if draw.random() < faults else (lat + 0.2 * bool(off), lon)
            flag = state ^ (draw.random() < faults)
            rows.append((f"cab-77{cab}", START + pd.Timedelta(seconds=second), *place, flag))
            if draw.random() < 3 * faults:
                rows.append((*rows[-1][:-1], draw.choice([flag, flag, 1 - flag])))
    draw.shuffle(rows)
    return pd.DataFrame(rows, columns=["taxi_id", "time", "lat", "lon", "occupancy"])


def _metres(a, b):
    lat_a, lon_a, lat_b, lon_b = map(math.radians, (a.lat, a.lon, b.lat, b.lon))
    across = math.cos(lat_a) * math.cos(lat_b) * math.sin((lon_a - lon_b) / 2) ** 2
    return 2 * RADIUS_M * math.asin(math.sqrt(math.sin((lat_a - lat_b) / 2) ** 2 + across))


def _seconds(a, b):
    return (b.time - a.time).total_seconds()


def _leaps(a, b):
    return _metres(a, b) > 200 + 45 * _seconds(a, b)


def _sound(track):
    placed, jumps = [ping for ping in track if ping.lat], set()
    for i, before in enumerate(placed[:-1]):
        if before not in jumps and _leaps(before, placed[i + 1]):
            for j, after in enumerate(placed[i + 2 : i + 7], i + 2):
                if _leaps(placed[j - 1], after) and not _leaps(before, after):
                    jumps.update(placed[i + 1 : j])
                    break
    return set(placed) - jumps


def _track_rides(track):
    """Each ride's pickup, or None if it has none, and its last occupied ping."""
    runs = [list(run) for _, run in groupby(track, lambda ping: ping.occupancy)]
    sound, earlier, rides = _sound(track), None, []
    for i, run in enumerate(runs):
        is_brief = i + 1 < len(runs) and _seconds(run[0], runs[i + 1][0]) < 10
        if not run[0].occupancy or (i and (len(run) == 1 or is_brief)):
            continue
        previous, earlier = earlier, i
        if previous is not None:
            vacant = sum(map(len, runs[previous + 1 : i : 2]))
            if _seconds(runs[previous][-1], run[0]) < (150 if vacant == 1 else 10):
                rides[-1][1] = run[-1]
                continue
        good = [ping for ping in run if ping in sound and _seconds(run[0], ping) <= 120]
        last = runs[i - 1][-1]
        is_seen = i and good and (_seconds(last, run[0]) <= 600 or _metres(last, good[0]) <= 200)
        rides.append([good[0] if is_seen else None, run[-1]])
    return [ride for ride in rides if ride[0]]


def _tracks(pings):
    for _, own in pings.groupby("taxi_id"):
        rows = sorted(own.itertuples(index=False), key=lambda p: (p.time, p.occupancy, p.lat))
        yield list({ping.time: ping for ping in rows}.values())


def expected_pickups(pings):
    """Each pickup's time, latitude and longitude, in order."""
    found = [pickup for track in _tracks(pings) for pickup, _ in _track_rides(track)]
    return sorted((ping.time, ping.lat, ping.lon) for ping in found)


def expected_rides(pings):
    """Each pickup's time and latitude with its drop-off and its seconds, by docs/rides.md."""
    rides = []
    for track in _tracks(pings):
        sound = _sound(track)
        for pickup, last in _track_rides(track):
            after = track[track.index(last) + 1 :]
            ride = track[track.index(pickup) : track.index(last) + 2]
            lat = lon = seconds = math.nan
            if after and all(_seconds(a, b) <= 600 for a, b in pairwise(ride)):
                seconds = _seconds(pickup, after[0])
                end = next((p for p in after if p in sound and _seconds(after[0], p) <= 120), None)
                if end:
                    lat, lon = end.lat, end.lon
                    seconds = math.nan if 3.6 * _metres(pickup, end) > 200 * seconds else seconds
            rides.append((pickup.time, pickup.lat, lat, lon, seconds))
    return sorted(rides)
