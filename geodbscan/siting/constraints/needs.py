"""What a set of sites must do besides giving the most value. Each is a `Need` of the search."""

from dataclasses import dataclass

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints, tally
from geodbscan.siting.search.layout import Search

#: Of the sites that serve at least this share of what the best would, the search takes its pick.
_NEARLY_AS_HELPFUL = 0.9


@dataclass(frozen=True)
class Quota:
    """For each group g: the number of open sites in g is at least `least[g]`."""

    #: By site: its group, or -1.
    group: Ints
    least: Ints

    def missing(self, chosen: list[int]) -> Ints:
        have = np.bincount(self.group[chosen] + 1, minlength=len(self.least) + 1)[1:]
        return np.asarray(np.maximum(self.least - have, 0))

    def shortfall(self, search: Search) -> int:
        return int(self.missing(search.chosen).sum())

    def narrow(self, search: Search, free: Flags, vacancies: int) -> Flags:
        """The last vacancies are kept for the groups that are short."""
        missing = self.missing(search.chosen)
        return (
            free if missing.sum() < vacancies else free & np.append(missing > 0, False)[self.group]
        )

    def best(self, values: Floats | Ints, count: int) -> Flags:
        """The `count` sites with the most value in all, among the sets that meet the quota."""
        order = np.lexsort((-values, self.group))
        group = self.group[order]
        place = np.arange(len(order)) - np.searchsorted(group, group)
        is_owed = np.zeros(len(order), bool)
        is_owed[order] = place < np.append(self.least, 0)[group]
        chosen = np.zeros(len(order), bool)
        chosen[np.lexsort((-values, ~is_owed))[:count]] = True
        return chosen


@dataclass(frozen=True)
class ServedShare:
    """For each district d: the trips that are served in d are at least `least[d]`."""

    #: By cell: its district, or -1, and its trips.
    district: Ints
    trips: Ints
    least: Ints

    def served(self, search: Search) -> Ints:
        search.work += 4 * len(self.trips)
        return tally(self.district + 1, self.trips * (search.cell_values > 0), len(self.least) + 1)[
            1:
        ]

    def shortfall(self, search: Search) -> int:
        return int(np.maximum(self.least - self.served(search), 0).sum())

    def narrow(self, search: Search, free: Flags, vacancies: int) -> Flags:
        """While a district is short, only sites that do about the most to mend that."""
        missing = self.least - self.served(search)
        if missing.max() <= 0:
            return free
        cells = np.flatnonzero((self.district == missing.argmax()) & (search.cell_values == 0))
        helps = np.minimum(search.reached(cells, self.trips), missing.max()) * free
        enough = missing.max() if helps.max() == missing.max() else _NEARLY_AS_HELPFUL * helps.max()
        return np.asarray(helps >= max(enough, 1))
