"""Choose the best sites among candidates, and prove how near to the best the choice is.

Trips are summed into cells. Cell c has weight w[c], site s is worth v[s, c] to each of its trips,
and the existing stands are worth base[c]. The problem is to choose the set S of N sites with the
largest

    sum over c of w[c] * max(base[c], v[s, c] for s in S).

If the goal is access, v falls with the walk, which makes this a p-median problem. If it is the
served share, v is all but the same for any walk within the limit: the maximal covering problem.

Modules, in the order of use:

- `grid` builds w, v and base.
- `layout` has `Search`, the set of open sites. It fills greedily and improves by rebuilding small
  groups, under any constraints. `gains` has its kernels.
- `free_search` picks the method for a problem with no constraints. For the served share that is
  `shortlist`, then `evolution` with `annealing`, and then `ties`.
- `fewest_sites` answers `--cover`, where N is what is sought.
- `set_cover` finds the fewest sites that serve the places which must have a station.
- `refine` moves the chosen stations the last few metres.
- `bound` proves how much any other choice could gain. It shares `relaxation` with `shortlist`.

Searches are seeded, and are limited by *work*: a count of the pairs of a site and a cell that they
visit, with a charge for their other steps. They never look at the clock, so a plan repeats.
"""
