"""A quota of sites for each of some groups, which both the search and its bound respect."""

from dataclasses import dataclass

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan.siting.search.layout import Search


@dataclass(frozen=True)
class Quota:
    """For each group g, the number of open sites in g is at least `least[g]`.

    Attributes
    ----------
    group
        Each site's group, or -1 for none.
    least
        By group.
    """

    group: Ints
    least: Ints

    def missing(self, chosen: list[int]) -> Ints:
        """How many more sites each group needs, once the `chosen` ones are open."""
        have = np.bincount(self.group[chosen] + 1, minlength=len(self.least) + 1)[1:]
        return np.asarray(np.maximum(self.least - have, 0))

    def shortfall(self, search: Search) -> int:
        """How many more sites all the groups need."""
        return int(self.missing(search.chosen).sum())

    def narrow(self, search: Search, free: Flags, vacancies: int) -> Flags:
        """Keep the last vacancies for the groups that are short."""
        missing = self.missing(search.chosen)
        if missing.sum() < vacancies:
            return free
        is_short = np.append(missing > 0, False)  # The last is for group -1.
        return np.asarray(free & is_short[self.group])

    def best(self, values: Floats | Ints, count: int) -> Flags:
        """The `count` sites with the most value in all, among the sets that meet the quota.

        Each group is owed its own best sites. The best of the others fill what is left.
        """
        by_value = np.argsort(-values, kind="stable")
        by_group = by_value[np.argsort(self.group[by_value], kind="stable")]
        group = self.group[by_group]
        starts = np.searchsorted(group, np.arange(len(self.least)))
        is_owed = np.zeros(len(values), bool)
        # The last entry is for group -1, which is owed nothing.
        is_owed[by_group] = np.arange(len(group)) < np.append(starts + self.least, 0)[group]
        owed_first = np.concatenate([by_value[is_owed[by_value]], by_value[~is_owed[by_value]]])
        chosen = np.zeros(len(values), bool)
        chosen[owed_first[:count]] = True
        return chosen
