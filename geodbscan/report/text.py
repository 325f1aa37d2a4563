"""A plan's result in sentences, for the page, the terminal and the notebook."""

from collections.abc import Iterator

from geodbscan._core.units import counted, distance_text, share_text
from geodbscan.demand.areas import ZONES
from geodbscan.evaluation.scoring import Figures
from geodbscan.plans.summary import DiffSummary, PlanSummary, Record

#: What a reader calls each key of the summary's `without`.
CONSTRAINTS = {
    "district_stations": "a least number of stations in each district",
    "district_share": "a least share for each district",
    "priority": "the districts' priorities",
    "period": "weighting the periods",
    "max_bays": "making room for taxis",
    "spacing_m": "the spacing",
    "exclude": "the excluded areas",
}
#: Two searches of one problem differ by about this much.
_NEGLIGIBLE = 0.001


def listed(items: list[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def shortened(name: str, letters: int) -> str:
    return name if len(name) <= letters else name[: letters - 1] + "…"


def about(count: int) -> str:
    """A count that was summed from squares, to the two figures that hold."""
    return f"{round(count, min(0, 2 - len(str(count)))):,}"


def walk_text(summary: PlanSummary) -> str:
    return f"a {distance_text(summary['walk_m'])} walk, by {summary['distance']}"


def answer(summary: PlanSummary) -> str:
    """The plan's result in one sentence: the share that it can be expected to serve."""
    count, trips = summary["stations"], counted(summary["trips"], "trip")
    if not count:
        return f"No station was placed, so none of the {trips} is served."
    stations, share = counted(count, "station"), summary["expected_share"]
    if share is None:  # A plan of format 1 has only its score on its own trips.
        served = f"{_share(summary['served_share'])} of {trips}"
        return f"{stations} {'puts' if count == 1 else 'put'} {served} within {walk_text(summary)}."
    return (
        f"{stations} can be expected to put {_share(share)} of trips within {walk_text(summary)}."
    )


def _share(share: float) -> str:
    return f"{'only ' if 0.0005 <= share < 0.1 else ''}{share_text(share)}"


def _expected(summary: PlanSummary) -> Iterator[str]:
    shares, accesses = summary["expected_share_range"], summary["expected_access_range"]
    if shares and accesses:
        yield (
            f"On new trips like these, the share is likely to be {share_text(shares[0])} to "
            f"{share_text(shares[1])}, and access {summary['expected_access']:.3f} "
            f"({accesses[0]:.3f} to {accesses[1]:.3f})."
        )
    trips = counted(summary["trips"], "trip")
    if isinstance(summary["settings"]["sample_share"], dict):
        yield f"Of the {trips} that the samples stand for, they serve {_figures(summary)}."
    else:
        yield f"Of the {trips} given, they serve {_figures(summary)}."
    yield from estimate_lines(summary)


def sample_text(summary: PlanSummary) -> str:
    if isinstance(share := summary["settings"]["sample_share"], dict):
        return "each file holds the share of all trips that was given for it"
    return f"the file holds {100 * share:g}% of all trips"


def estimate_lines(summary: Record | DiffSummary) -> Iterator[str]:
    """That positions were made up, if they were."""
    if estimated := summary["estimated"]:
        area = "zone" if estimated["positions"] == ZONES else "area"
        how = {
            "even": "evenly",
            "streets": "along its streets",
            "like": "as other, exact trips lie",
        }
        yield (
            f"The trips are known only by {area}, so their positions within each {area} are "
            f"estimated: they are spread {how[estimated['spread']]}."
        )


def routine_lines(summary: Record) -> Iterator[str]:
    """How many routines there are, if any, and what they counted for."""
    if not (count := summary["routines"]):
        return
    settings = summary["settings"]
    is_sited = settings["stations"] or settings["cover"] or settings.get("relocate")
    is_searched = settings["eps_m"] != "knee" and (
        not settings["min_samples"] or (settings["eps_m"], settings["method"]) == ("auto", "dbscan")
    )
    is_chosen = is_sited or (is_searched and not settings["base"] and settings["stations"] is None)
    once = is_chosen and not settings["count_routines"]
    yield (
        f"{counted(count, 'place')} {'looks' if count == 1 else 'look'} like one customer's door, "
        f"with {counted(summary['routine_trips'] or 0, 'trip')} in all."
        + (
            " Each counted as one trip in placing stations, and in full in these figures."
            if once
            else ""
        )
    )


def _figures(figures: Figures) -> str:
    return f"{share_text(figures['served_share'])}, with access {figures['access']:.3f}"


def context(summary: PlanSummary) -> Iterator[str]:
    """What to read the answer against."""
    if not summary["stations"]:
        return
    yield from _expected(summary)
    new = summary["stations"] - (summary["existing"]["stations"] if summary["existing"] else 0)
    if (stands := summary["existing"]) and new:
        existing = counted(stands["stations"], "existing stand")
        yield f"The {existing} alone would serve {_figures(stands)}."
        yield f"The {new:,} new would add {counted(stands['added_by_new'], 'trip')}."
    if new:
        others = (
            "With as many new" if stands and summary["expected_share"] is not None else "As many"
        )
        serve = ", the plan would serve" if others != "As many" else " would serve"
        yield f"{others} stations at random pickups{serve} {_figures(summary['baseline'])}."
    if (rival := summary["largest_hotspots"]) and rival["stations"]:
        yield (
            f"With the centroids of the {counted(rival['stations'], 'largest hotspot')} instead, "
            f"the plan would serve {_figures(rival)}."
        )
    if rival and (bound := summary["upper_bound"]):
        by_access = summary["goal"] == "access"
        limit = (
            f"give access over {bound + 0.00049:.3f}"
            if by_access
            else f"serve over {min(bound + 0.00049, 1):.1%}"
        )
        reached = (summary["access"] if by_access else summary["served_share"]) / bound
        yield (
            f"No choice of as many candidates could {limit}. "
            f"This plan reaches {share_text(min(reached, 1))} of that proven bound."
        )
    if straight := summary["straight_line"]:
        yield f"By straight line these stations would seem to serve {_figures(straight)}."
    if summary["bays"] is not None:
        settings = summary["settings"]
        yield (
            f"They need {counted(summary['bays'], 'bay')}, if a taxi waits "
            f"{settings['dwell_s'] / 60:.3g} min, {sample_text(summary)}, and "
            f"{100 * settings['stand_share']:g}% of riders would use a stand."
        )
    yield from constraint_lines(summary)
    if (share := summary["holdout_share"]) is not None:
        later: Figures = {"served_share": share, "access": summary["holdout_access"] or 0.0}
        yield (
            f"A plan made from {earlier_days(summary)} serves, on the later days, "
            f"{_figures(later)}."
        )
    yield from routine_lines(summary)


def constraint_lines(summary: PlanSummary) -> Iterator[str]:
    """Closures, phases, periods and capacity, and what each constraint costs."""
    if closed := summary["closed"]:
        yield (
            f"{counted(closed['stations'], 'stand')} would close, which leaves "
            f"{counted(closed['trips_lost'], 'trip')} of theirs with no station. "
            f"Today's {closed['before']['stations']:,} serve {_figures(closed['before'])}."
        )
    for phase in summary["phases"] or ():
        alone = (
            f" Sited alone, {phase['stations']:,} would serve {_figures(phase['alone'])}."
            if phase["alone"]
            else ""
        )
        yield (
            f"Phase {phase['phase']} ends with {counted(phase['stations'], 'new station')}, "
            f"and serves {_figures(phase)}.{alone}"
        )
    for name, period in (summary["periods"] or {}).items():
        yield f"In the period {name}, the plan serves {_figures(period)}."
    if (over := summary["over_capacity"]) is not None:
        yield (
            f"In the peak hour, {over:,.1f} taxis would find no room."
            if over
            else "All taxis find room in the peak hour."
        )
    for name, without in (summary["without"] or {}).items():
        is_free = (
            max(
                without["served_share"] - summary["served_share"],
                without["access"] - summary["access"],
            )
            <= _NEGLIGIBLE
        )
        cost = "would do no better" if is_free else f"would serve {_figures(without)}"
        yield f"Without {CONSTRAINTS[name]}, the plan {cost}."


def earlier_days(summary: PlanSummary) -> str:
    """The days that the hold-out's plan was made from."""
    is_private = summary["one_door"]
    return "the earlier days" if is_private else f"the days before {summary['holdout_from']}"


def hotspot_line(summary: Record) -> str:
    if summary["hotspots"] is None or summary["outliers"] is None:
        return "These trips were not searched for hotspots."
    eps = f"eps {distance_text(summary['eps_m'])}, " if summary["eps_m"] else "HDBSCAN, "
    return (
        f"{counted(summary['hotspots'], 'hotspot')} and {counted(summary['outliers'], 'outlier')} "
        f"({eps}min_samples {summary['min_samples']:,})."
    )


def rows_line(summary: Record) -> str:
    reasons = ", ".join(f"{n:,} {why}" for why, n in summary["rejected"].items() if n)
    kept = f"Kept {summary['rows_kept']:,} of {counted(summary['rows_read'], 'row')}"
    kept += f", near {summary['near']}" if summary["near"] else ""
    line, rejected = f"{kept}; rejected {reasons}." if reasons else f"{kept}.", summary["rejected"]
    if not rejected.get("not_pickup"):
        return line
    # Only pickups are ever filtered, or judged as strays.
    pickups = summary["rows_kept"] + rejected["filtered"] + rejected["stray"]
    return f"{counted(summary['rows_read'], 'ping')} made {counted(pickups, 'pickup')}. {line}"


def column_lines(summary: Record) -> list[str]:
    """The columns used, once for each layout."""
    layouts: dict[str, list[str]] = {}
    for table in summary["inputs"]:
        used = ", ".join(f"{role} = {name}" for role, name in table["columns"].items())
        layouts.setdefault(used, []).append(table["file"])
    return [
        f"{files[0]}{f' and {len(files) - 1:,} more' if files[1:] else ''}: {used}"
        for used, files in layouts.items()
    ]
