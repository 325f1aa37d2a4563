"""A plan's result in sentences, for the page, the terminal and the notebook."""

from collections.abc import Iterator

from geodbscan._core.units import counted, distance_text, percent, share_text
from geodbscan.demand.areas import ZONES
from geodbscan.evaluation.bays.assumptions import Assumptions, assumptions_of
from geodbscan.evaluation.bays.queueing import BaySizing
from geodbscan.evaluation.scoring import Figures
from geodbscan.plans.summary import DiffSummary, PlanSummary, Record, TuningSummary
from geodbscan.siting.constraints.registry import describe
from geodbscan.trips.counts import is_of_dropoffs
from geodbscan.trips.sample_shares import overall_share
from geodbscan.validation.expected import DAYS

#: Two searches of one problem differ by about this much.
_NEGLIGIBLE = 0.001


def listed(items: list[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def shortened(name: str, letters: int) -> str:
    """The name, cut to so many letters with an ellipsis if it is longer."""
    return name if len(name) <= letters else name[: letters - 1] + "…"


def about(count: int) -> str:
    """A count that is only approximate, rounded to two significant figures."""
    return f"{round(count, min(0, 2 - len(str(count)))):,}"


def walk_text(summary: PlanSummary) -> str:
    """As in "a 300 m walk, by straight line"."""
    return f"a {distance_text(summary['walk_m'])} walk, by {summary['distance']}"


def answer(summary: PlanSummary) -> str:
    """The plan's result in one sentence: the share that it can be expected to serve."""
    count, trips = summary["stations"], counted(summary["trips"], "trip")
    if not count:
        return f"No station was placed, so none of the {trips} is served."
    stations, share = counted(count, "station"), summary["expected_share"]
    if share is None:  # A plan of format 1 has only its score on its own trips.
        served = f"{only(summary['served_share'])}{share_text(summary['served_share'])} of {trips}"
        return f"{stations} {'puts' if count == 1 else 'put'} {served} within {walk_text(summary)}."
    expected = only(share) + known_share(share, summary)
    return f"{stations} can be expected to put {expected} of trips within {walk_text(summary)}."


def in_brief(summary: PlanSummary) -> Iterator[str]:
    """What a terminal says of a plan: its result with the range, and what to read that against.

    The page and the summary have the other checks.
    """
    shares = summary["expected_share_range"]
    if shares and summary["stations"]:
        low, high = (known_share(share, summary) for share in shares)
        yield f"{answer(summary).removesuffix('.')} (likely {low} to {high})."
    else:
        yield answer(summary)
    yield from estimate_lines(summary)
    today, is_changed = summary["today"], any(stands_changed(summary))
    if today and (is_changed or new_stations(summary)):
        stands = counted(today["stations"], "stand")
        verb = "serves" if today["stations"] == 1 else "serve"
        line = f"Today's {stands} {verb} {known_share(today['served_share'], summary)}."
        yield f"{line} {closures_text(summary, 'would ')}." if is_changed else line
    if summary["must_serve"]:
        yield required_places_line(summary)
    if summary["goal"] is None and summary["settings"]["base"] is None:
        yield hotspot_line(summary)  # The stations are the hotspots'.


def required_places_line(summary: PlanSummary) -> str:
    """How many of the places that must have a station have one. A warning names the others."""
    places = summary["must_serve"] or []
    served = sum(place["station"] is not None for place in places)
    if len(places) == 1:
        return f"The place that must have a station has {'one' if served else 'none'}."
    if served == len(places):
        return f"Each of the {served:,} places that must have a station has one."
    have = f"{served:,} have" if served > 1 else f"{served or 'none'} has"
    return f"Of the {len(places):,} places that must have a station, {have} one."


def known_share(share: float, summary: PlanSummary) -> str:
    """An expected share, with tenths of a point only if its range is under a point wide."""
    return share_text(share) if _knows_tenths(summary) else percent(share)


def rounded_share(share: float, summary: PlanSummary) -> float:
    """The number that `known_share` shows, so that the parts of a whole add up."""
    return round(share, 3 if _knows_tenths(summary) or not 0.01 <= share <= 0.99 else 2)


def _knows_tenths(summary: PlanSummary) -> bool:
    low, high = summary["expected_share_range"] or (0, 0)
    return high - low < 0.01


def likely_range(summary: PlanSummary) -> Iterator[str]:
    """The range of the served share, and what it allows for."""
    shares = summary["expected_share_range"]
    if not shares:
        return
    low, high = (known_share(share, summary) for share in shares)
    if summary["expected_range_for"] == DAYS:
        yield f"In the next period like this one, the share is likely to be {low} to {high}."
    else:
        few_days = ", since there are too few days to tell how days differ"
        yield (
            f"On new trips like these, the share is likely to be {low} to {high}. That range is "
            f"for chance alone{few_days if summary['expected_range_for'] else ''}."
        )


def tuning_answer(summary: TuningSummary) -> str:
    """What `tune` found, in one sentence."""
    stations = summary["chosen"]["stations"]
    if not stations:
        return "No setting finds a hotspot that could have a station."
    return (
        f"The choice is eps {distance_text(summary['eps_m'] or 0)} and min_samples "
        f"{summary['min_samples']:,}, which leads to {counted(stations, 'station')}."
    )


def only(share: float) -> str:
    """The word that goes before a share under a tenth, unless that shows as none at all."""
    return "only " if 0.0005 <= share < 0.1 else ""


def _expected(summary: PlanSummary) -> Iterator[str]:
    yield from likely_range(summary)
    accesses = summary["expected_access_range"]
    if accesses:
        places = 3 if accesses[1] - accesses[0] < 0.01 else 2
        expected, low, high = (f"{n:.{places}f}" for n in (summary["expected_access"], *accesses))
        yield f"Access can be expected to be {expected} ({low} to {high})."
    trips = counted(summary["trips"], "trip")
    if isinstance(summary["settings"]["sample_share"], dict):
        yield f"Of the {trips} that the samples stand for, they serve {_figures(summary)}."
    else:
        yield f"Of the {trips} given, they serve {_figures(summary)}."
    yield from estimate_lines(summary)


def sample_text(summary: PlanSummary) -> str:
    """How much of all trips the input holds, as part of a sentence."""
    share = summary["settings"]["sample_share"]
    if isinstance(share, dict):
        return "each file holds the share of all trips that was given for it"
    return f"the file holds {100 * share:g}% of all trips"


def estimate_lines(summary: Record | DiffSummary) -> Iterator[str]:
    """That positions were made up, if they were."""
    estimated = summary["estimated"]
    if estimated:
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


def minutes(seconds: float) -> str:
    """A wait, such as "7.5 min"."""
    return f"{seconds / 60:.3g} min"


def bay_assumptions(summary: PlanSummary) -> Assumptions:
    """What the bays rest on. A plan that was saved without this was given all of it."""
    settings = summary["settings"]
    if summary["assumptions"]:
        return summary["assumptions"]
    share = overall_share(settings["sample_share"]) or 1.0
    return assumptions_of(BaySizing(settings["dwell_s"], share, settings["stand_share"]))


def bay_guesses(summary: PlanSummary) -> str:
    """The three assumptions that every number of bays rests on, each as given or measured."""
    assumed = bay_assumptions(summary)
    dwell, riders = assumed["dwell_s"], assumed["stand_share"]
    return (
        f"a taxi waits {minutes(dwell['value'])} ({dwell['source']}), {sample_text(summary)} "
        f"({assumed['sample_share']['source']}), and {100 * riders['value']:.3g}% of riders "
        f"would use a stand ({riders['source']})"
    )


def bay_range(summary: PlanSummary) -> Iterator[str]:
    """How far the total of bays moves with the guesses."""
    totals = [guess["bays_needed"] for guess in summary["bays_needed_if"] or ()]
    if totals:
        yield (
            "With the wait and the share of riders halved or doubled, all the stations together "
            f"would need {min(totals):,} to {max(totals):,}."
        )


def overflow_line(over_capacity: float) -> str:
    """The taxis that fit nowhere, summed over each station's own busiest hour."""
    if not over_capacity:
        return "All taxis find room in the peak hours."
    taxis = f"{over_capacity:.1f}" if over_capacity < 10 else about(round(over_capacity))
    return f"In the stations' peak hours together, about {taxis} taxis would find no room."


def _bay_lines(summary: PlanSummary) -> Iterator[str]:
    bays = summary["bays"]
    if bays is not None:
        needed = bays if summary["bays_needed"] is None else summary["bays_needed"]
        have = f"have {counted(bays, 'bay')} and need {needed:,}"
        total = f"need {counted(bays, 'bay')}" if needed == bays else have
        yield " ".join([f"They {total}, if {bay_guesses(summary)}.", *bay_range(summary)])


def discount_lines(summary: Record) -> Iterator[str]:
    """How many routines and events there are, if any, and what they counted for."""
    settings = summary["settings"]
    is_sited = any(settings.get(name) for name in ("stations", "cover", "close", "relocate"))
    is_searched = settings["eps_m"] != "knee" and (
        not settings["min_samples"] or (settings["eps_m"], settings["method"]) == ("auto", "dbscan")
    )
    by_hotspot = not settings.get("base") and settings["stations"] is None
    is_chosen = is_sited or (is_searched and by_hotspot)
    routines, events = summary["routines"], summary["events"]
    if routines:
        line = (
            f"{counted(routines, 'place')} {'looks' if routines == 1 else 'look'} like one "
            f"customer's door, with {counted(summary['routine_trips'] or 0, 'trip')} in all."
        )
        if is_chosen and not settings["count_routines"]:
            line += " Each counted as one trip in placing stations, and in full in these figures."
        yield line
    if events:
        line = (
            f"{counted(events, 'one-off event')} brought "
            f"{counted(summary['event_trips'] or 0, 'trip')} more than usual."
        )
        if is_chosen and not settings["count_events"]:
            line += " Those were set aside in placing stations, and count in full in these figures."
        yield line


def _figures(figures: Figures) -> str:
    return f"{share_text(figures['served_share'])}, with access {figures['access']:.3f}"


def _against_today(summary: PlanSummary) -> Iterator[str]:
    """What the plan adds to today's stands. Where any close or move, that is the net change."""
    today, new = summary["today"], new_stations(summary)
    if today is None:
        return
    gain = summary["served"] - today["served"]
    if any(stands_changed(summary)):
        change = f"{abs(gain):,} {'fewer' if gain < 0 else 'more'}" if gain else "as many"
        yield f"Today's stands serve {counted(today['served'], 'trip')}, and the plan {change}."
    elif new:
        existing = counted(today["stations"], "existing stand")
        yield f"The {existing} alone would serve {_figures(today)}."
        yield f"The {new:,} new would add {counted(gain, 'trip')}."


def _against_others(summary: PlanSummary) -> Iterator[str]:
    """How other stations would do, and how these would seem to do by straight line."""
    if new_stations(summary):
        figures = _figures(summary["baseline"])
        # In format 1, which expected no share, the baseline drew the stands at random too.
        if summary["existing"] and summary["expected_share"] is not None:
            yield f"With as many new stations at random pickups, the plan would serve {figures}."
        else:
            yield f"As many stations at random pickups would serve {figures}."
    rival, bound = summary["largest_hotspots"], summary["upper_bound"]
    if rival and rival["stations"]:
        yield (
            f"With the centroids of the {counted(rival['stations'], 'largest hotspot')} instead, "
            f"the plan would serve {_figures(rival)}."
        )
    if rival and bound:
        reached = summary["access" if summary["goal"] == "access" else "served_share"] / bound
        yield (
            "There is a limit to what any choice of as many candidates could do for the search's "
            f"goal. This plan reaches {share_text(min(reached, 1))} of that proven bound."
        )
    if summary["straight_line"]:
        figures = _figures(summary["straight_line"])
        yield f"By straight line these stations would seem to serve {figures}."


def context(summary: PlanSummary) -> Iterator[str]:
    """What to read the answer against."""
    if not summary["stations"]:
        yield from _against_today(summary)
        return
    yield from _expected(summary)
    yield from _against_today(summary)
    yield from _against_others(summary)
    yield from _bay_lines(summary)
    yield from constraint_lines(summary)
    share = summary["holdout_share"]
    if share is not None:
        later: Figures = {"served_share": share, "access": summary["holdout_access"] or 0.0}
        yield (
            f"A plan made from {earlier_days(summary)} serves, on the later days, "
            f"{_figures(later)}."
        )
    yield from discount_lines(summary)


def stands_changed(summary: PlanSummary) -> tuple[int, int]:
    """How many of today's stands close, and how many more are moved by hand."""
    closed = summary["closed"]
    return (closed["stations"], closed.get("moved", 0)) if closed else (0, 0)


def closures_text(summary: PlanSummary, helper: str = "") -> str:
    """As in "2 stands close and 1 moves". A `helper` such as "would " goes before each verb."""

    def verb(word: str, count: int) -> str:
        return f"{word}s" if count == 1 and not helper else helper + word

    closed, moved = stands_changed(summary)
    if moved and not closed:
        return f"{counted(moved, 'stand')} {verb('move', moved)}"
    text = f"{counted(closed, 'stand')} {verb('close', closed)}"
    return f"{text} and {moved:,} {verb('move', moved)}" if moved else text


def new_stations(summary: PlanSummary) -> int:
    """How many of the plan's stations are not existing stands."""
    return summary["stations"] - (summary["existing"]["stations"] if summary["existing"] else 0)


def constraint_lines(summary: PlanSummary) -> Iterator[str]:
    """Closures, phases, periods and capacity, and what each constraint costs."""
    closed = summary["closed"]
    if closed:
        yield (
            f"{closures_text(summary, 'would ')}, which leaves "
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
    if summary["over_capacity"] is not None:
        yield overflow_line(summary["over_capacity"])
    for name, without in (summary["without"] or {}).items():
        share_gain = without["served_share"] - summary["served_share"]
        is_free = max(share_gain, without["access"] - summary["access"]) <= _NEGLIGIBLE
        cost = "would do no better" if is_free else f"would serve {_figures(without)}"
        yield f"Without {describe(name)}, the plan {cost}."


def earlier_days(summary: PlanSummary) -> str:
    """The days that the hold-out's plan was made from."""
    is_private = summary["one_door"]
    return "the earlier days" if is_private else f"the days before {summary['holdout_from']}"


def hotspot_line(summary: Record) -> str:
    """How many hotspots and outliers there are, and with which parameters."""
    if summary["hotspots"] is None or summary["outliers"] is None:
        return "These trips were not searched for hotspots."
    eps = f"eps {distance_text(summary['eps_m'])}, " if summary["eps_m"] else "HDBSCAN, "
    return (
        f"{counted(summary['hotspots'], 'hotspot')} and {counted(summary['outliers'], 'outlier')} "
        f"({eps}min_samples {summary['min_samples']:,})."
    )


def rows_line(summary: Record) -> str:
    """How many rows were kept, where they are, and why the others were rejected."""
    rejected = summary["rejected"]
    line = f"Kept {summary['rows_kept']:,} of {counted(summary['rows_read'], 'row')}"
    if any(map(is_of_dropoffs, summary["inputs"])):
        line += " as drop-offs"
    if summary["near"]:
        line += f", near {summary['near']}"
    reasons = ", ".join(f"{rows:,} {why}" for why, rows in rejected.items() if rows)
    line += f"; rejected {reasons}." if reasons else "."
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
        unused = table.get("unused_times")
        if unused:
            used += f" (times not used: {', '.join(unused)})"
        layouts.setdefault(used, []).append(table["file"])
    return [
        f"{files[0]}{f' and {len(files) - 1:,} more' if files[1:] else ''}: {used}"
        for used, files in layouts.items()
    ]
