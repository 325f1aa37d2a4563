"""Made-up weeks of pickups, in which each place's rate is known for every hour."""

import numpy as np
import pandas as pd

from tests.builders import frame

MONDAY = pd.Timestamp("2016-04-04")


def hours_of(weeks):
    return pd.date_range(MONDAY, periods=168 * weeks, freq="h")


def waking(hours):
    """An ordinary place's rate, which is low at night."""
    return np.where(hours.hour >= 7, 1, 0.15)


def trips_at(rates_by_place, seed=0, spread_m=8, background=0):
    """Poisson trips from a rate for each hour at each place, and from all over at a waking rate."""
    random, tables = np.random.default_rng(seed), []
    hours = hours_of(len(next(iter(rates_by_place.values()))) // 168)
    for place, rates in [*rates_by_place.items(), (None, background * waking(hours))]:
        time = hours.repeat(random.poisson(rates))
        time += pd.to_timedelta(random.integers(3600, size=len(time)), "s")
        size = len(time), 2
        xy = random.normal(place, spread_m, size) if place else random.uniform(-500, 4500, size)
        tables.append(pd.DataFrame(xy).assign(time=time))
    table = pd.concat(tables)
    return frame(table[[0, 1]].to_numpy(), time=table["time"].to_numpy())
