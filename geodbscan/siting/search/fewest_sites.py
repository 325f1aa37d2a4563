"""Find as few sites as serve a share of the trips.

1. Open sites greedily until the share is served.
2. Close the site that would be missed least, or several if the share is well exceeded.
3. Improve the layout of the rest. If that serves the share again, go back to 2.
4. Otherwise return to the last layout that served it.

The search sees only the grid, so each layout is checked on the real trips before it is believed.
"""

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

#: The work for all the attempts to do with fewer sites.
_TOTAL_WORK = 2 * WORK
#: An attempt improves the layout in up to this many spells, and is checked before each.
_SPELLS, _SPELL_WORK = 8, WORK // 10


def open_fewest_sites(
    search: Search,
    cells: Cells,
    demand: Demand,
    rules: Rules,
    sites: Points,
    share: float,
    workers: Workers,
) -> None:
    """Leave open in `search` as few sites as can be found that serve the share.

    Parameters
    ----------
    search, cells, sites
        A search whose goal is the served share, with its cells and the positions of its sites.
        Any needs that it has must be met already, and they stay met.
    share
        From 0 to 1, of all the trips. Those that the fixed stations serve count towards it.

    Raises
    ------
    InputError
        If the sites cannot serve so many. It says how many they can.
    """

    def share_on_grid() -> float:
        return float(cells.spots.trips[search.cell_values > 0].sum() / cells.spots.trips.sum())

    def real_share() -> float:
        stations = join_points(sites.take(np.array(search.chosen, int)), rules.fixed)
        return score(demand, rules.walking, stations).served_share

    target, sites_before = share, -1
    while True:
        while share_on_grid() < target:
            site, gain = search.best_site()
            if gain < TOP_VALUE // 2:  # No site serves another trip. It could only shorten walks.
                break
            search.open(site)
        served = real_share()
        if served >= share:
            break
        if len(search.chosen) == sites_before:
            raise InputError(
                f"Found no way to serve {share_text(share)} of the trips. "
                f"{counted(sites_before, 'new station')} can serve {share_text(served)}. "
                f"Ask for --cover {int(served * 1000) / 10:g}%, "
                "or ease --walk, --spacing, --exclude or --candidates."
            )
        # The grid is a little off the real trips, so its target is raised by what they lack.
        target = share_on_grid() + share - served
        sites_before = len(search.chosen)

    enough, work_limit = search.chosen, search.work + _TOTAL_WORK
    while search.chosen and search.work < work_limit:
        spare = max(1, int((served - share) * len(search.chosen)))
        if not _close_weakest(search, spare):
            break
        for _ in range(_SPELLS):
            served = real_share() if share_on_grid() >= share else 0.0
            if served >= share:
                break
            search.improve(len(search.chosen), _SPELL_WORK, workers)
        if served < share:
            break
        enough = search.chosen
    search.restore(enough)


def _close_weakest(search: Search, count: int) -> bool:
    """Close up to so many of the weakest sites that no need rests on, and say whether any did."""
    closed = 0
    for site in np.array(search.chosen)[np.argsort(search.losses(), kind="stable")].tolist():
        search.close(site)
        if search.shortfall():
            search.open(site)
        else:
            closed += 1
        if closed == count:
            break
    return closed > 0
