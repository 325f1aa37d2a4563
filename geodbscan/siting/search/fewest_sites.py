"""Find as few sites as serve a share of the trips."""

import numpy as np

from geodbscan._core.sphere import Points, join_points
from geodbscan._core.units import counted, share_text
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.errors import InputError
from geodbscan.evaluation.scoring import score
from geodbscan.siting.candidates import Cells
from geodbscan.siting.constraints.rules import Rules
from geodbscan.siting.search.free_search import WORK
from geodbscan.siting.search.grid import TOP_VALUE
from geodbscan.siting.search.layout import Search


def cover_share(
    search: Search,
    cells: Cells,
    demand: Demand,
    rules: Rules,
    sites: Points,
    share: float,
    workers: Workers,
) -> None:
    """Add stations until the share is served, then take away all that a better layout spares."""

    def on_grid() -> float:
        return float(cells.spots.trips[search.cell_values > 0].sum() / cells.spots.trips.sum())

    def on_trips() -> float:
        stations = join_points(sites.take(np.array(search.chosen, int)), rules.fixed)
        return score(demand, rules.walking, stations).served_share

    # The grid is a little off the real trips, so its target is moved by the gap between them.
    target, before = share, -1
    while True:
        while on_grid() < target and (best := search.best_site())[1] >= TOP_VALUE // 2:
            search.open(best[0])
        if (real := on_trips()) >= share:
            break
        if len(search.chosen) == before:
            raise InputError(
                f"Found no way to serve {share_text(share)} of the trips. "
                f"{counted(before, 'new station')} can serve {share_text(real)}. Ask for --cover "
                f"{int(real * 1000) / 10:g}%, or ease --walk, --spacing, --exclude or --candidates."
            )
        target, before = on_grid() + share - real, len(search.chosen)
    enough, limit = list(search.chosen), search.work + 2 * WORK
    while search.chosen and search.work < limit:
        spare = max(1, int((real - share) * len(search.chosen)))
        for site in np.array(search.chosen)[np.argsort(search.losses(), kind="stable")[:spare]]:
            search.close(int(site))
        for _ in range(8):
            if on_grid() >= share and (real := on_trips()) >= share:
                break
            search.improve(len(search.chosen), WORK // 10, workers)
        else:
            break
        enough = list(search.chosen)
    search.restore(enough)
