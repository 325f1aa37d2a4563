"""The words of the warnings about a plan or a diff. Each function gives a finding and advice."""

from geodbscan._core.units import counted, distance_text, percent, share_text
from geodbscan.errors import Words

#: A sentence lists no more stations than this.
_MOST_LISTED = 12


def _stations(numbers: list[int]) -> str:
    listed = ", ".join(str(number or "with no number") for number in numbers[:_MOST_LISTED])
    return f"station {listed}, ..." if len(numbers) > _MOST_LISTED else f"station {listed}"


# The trips


def coarse_positions(walk_m: float, trips: int, points: int, are_rounded: bool) -> Words:
    what = "rounded coordinates" if are_rounded else "zone centres"
    return (
        f"The positions are too coarse for a {distance_text(walk_m)} walk: "
        f"{counted(trips, 'trip')} sit on {counted(points, 'point')}, which look like {what}. "
        "Each was taken as the area that it stands for.",
        "If they are real ranks or doors, give --exact-positions.",
    )


def hotspots_on_one_coordinate(count: int, hotspots: int) -> Words:
    return (
        f"{count:,} of {counted(hotspots, 'hotspot')} {'rests' if count == 1 else 'rest'} on one "
        "repeated coordinate, which has a quarter or more of the trips there. That can be a rank "
        "with one recorded position, a depot or a stuck meter.",
        "Check each station's top_spot_share, or try --max-repeats.",
    )


def many_rows_rejected(share: float, reasons: dict[str, int]) -> Words:
    listed = ", ".join(f"{rows:,} {why.replace('_', ' ')}" for why, rows in reasons.items())
    return f"{share_text(share)} of the rows were rejected ({listed}).", ""


def maybe_shifted_in_china() -> Words:
    return (
        "Many feeds in China are in GCJ-02, which lies hundreds of metres off other maps.",
        "If this one is, give --crs gcj02. If it is plain GPS, --crs EPSG:4326 says so.",
    )


def options_for_areas_unused(flags: list[str]) -> Words:
    return "The trips have exact positions, which were used.", (
        f"So {' and '.join(flags)} had no effect."
    )


# The stations


def only_chance_clumps(has_rules: bool) -> Words:
    where = "No place that is open to a new station" if has_rules else "No place"
    return (
        f"{where} has more trips than chance would put there, so no hotspot would hold on other "
        "trips. Stations can still shorten walks.",
        "Site a set number with --stations.",
    )


def no_hotspot(eps_m: float | None, min_samples: int) -> Words:
    within = f"within {distance_text(eps_m)}" if eps_m else "together"
    wider = "a larger --eps or " if eps_m else ""
    return (
        f"No hotspot was found: nowhere has {counted(min_samples, 'trip')} {within}.",
        f"Try {wider}a smaller --min-samples, or place a set number with --stations.",
    )


def thin_demand(count: int, stations: int, knows_share: bool) -> Words:
    return (
        f"{count:,} of {counted(stations, 'station')} {'sees' if count == 1 else 'see'} under one "
        "trip a day, which is thin demand for a station.",
        "" if knows_share else "If the file is only a sample, say so with --sample-share.",
    )


def wide_hotspots(
    count: int, walk_m: float, widest: int, span_m: float, is_eps_auto: bool
) -> Words:
    return (
        f"{counted(count, 'hotspot')} {'is' if count == 1 else 'are'} much wider than a "
        f"{distance_text(walk_m)} walk: hotspot {widest} is {distance_text(span_m)} across. "
        "One station cannot serve all of such a hotspot.",
        "Try --stations." if is_eps_auto else "Try --eps auto or --stations.",
    )


def new_on_falling_demand(stations: list[int], gone: list[int]) -> Words:
    new = counted(len(stations), "new station")
    finding = f"Demand is falling, against the city as a whole, at {new} ({_stations(stations)})."
    if gone:
        finding += f" At {_stations(gone)} it has all but gone."
    return finding, "Find out why before building there, or give --from to plan on later weeks."


def gain_far_from_stands(share: float, stations: list[int], distance_m: float) -> Words:
    return (
        f"{percent(share)} of the gain comes from {counted(len(stations), 'new station')} over "
        f"{distance_text(distance_m)} from every given stand ({_stations(stations)}). If there are "
        "ranks there already, as at an airport, the gain is smaller.",
        "Add them to --existing, or keep to the stands' part of town with --area.",
    )


def capped(max_stations: int) -> Words:
    return (
        f"The cap of {counted(max_stations, 'station')} ended the list: more hotspots are busy "
        "enough to have one.",
        "Raise --max-stations to see them.",
    )


def hotspots_without_station(count: int, reason: str) -> Words:
    return f"{counted(count, 'hotspot')} got no station: {reason}.", ""


def stations_not_opened(count: int, stations: int) -> Words:
    return (
        f"Of the stations asked for, {count:,} would serve nobody and "
        f"{'was' if count == 1 else 'were'} not opened. "
        f"The plan has {counted(stations, 'station')}.",
        "",
    )


def candidates_left_out(count: int) -> Words:
    return (
        f"{counted(count, 'candidate')} could not be used: repeated, excluded, off the streets or "
        "too near an existing stand.",
        "",
    )


def idle_stands(stations: list[int]) -> Words:
    count = len(stations)
    return f"Existing stands that serve almost nobody: {count:,} ({_stations(stations)}).", ""


def trips_off_street(trips: int, share: float) -> Words:
    return (
        f"The street file does not reach {counted(trips, 'trip')} ({share_text(share)}). "
        "They count as not served.",
        "",
    )


def trips_with_no_path(trips: int) -> Words:
    return f"No street path joins {counted(trips, 'trip')} to any station.", ""


# The plan that this one starts from


def point_and_columns_differ(table: str, stations: list[int]) -> Words:
    return (
        f"In {table}, the point of {_stations(stations)} is not where the lat and lon columns say. "
        "The point was used.",
        "",
    )


def changes_not_read(file: str) -> Words:
    return (
        f"The earlier plan's {file} has been changed, and those changes are not in this plan.",
        "Make them in stations.csv or stations.geojson, which are the files that --base reads.",
    )


def table_of_unknown_trips() -> Words:
    return (
        "It is not known which trips these stations were chosen from. If any of these were among "
        "them, the expected share is too high.",
        "Give --base the plan's folder, and not a copy of its table.",
    )


def not_the_pages_trips(shown: int, trips: int) -> Words:
    return (
        f"These stations were tried on a page with {counted(shown, 'trip')}. Here they are "
        f"measured on {counted(trips, 'trip')}, so the figures are not that page's.",
        "For the page's plan, give --base the table, with no trips and no filter.",
    )


def put_back_on_kerbs(stations: list[int]) -> Words:
    return (
        f"The table has {_stations(stations)} off the free kerb, so the nearest kerb was used.",
        "To keep an unmoved station where it is, give --base the plan's folder, and not a copy of "
        "its table.",
    )


def base_breaks_spacing(count: int, spacing_m: float) -> Words:
    return (
        f"{counted(count, 'new station')} from the earlier plan {'is' if count == 1 else 'are'} "
        f"closer to another station than the spacing of {distance_text(spacing_m)}.",
        "--spacing binds only stations that are placed now. Move or drop those, or plan afresh.",
    )


def places_without_station(places: list[str]) -> Words:
    more = f" and {len(places) - _MOST_LISTED:,} more" if len(places) > _MOST_LISTED else ""
    return (
        f"{counted(len(places), 'place')} that must have a station "
        f"{'has' if len(places) == 1 else 'have'} none: {'; '.join(places[:_MOST_LISTED])}{more}.",
        "Add one by hand, or site more with --stations.",
    )


def districts_not_found(districts: str) -> Words:
    return (
        f"The earlier plan counted trips by the districts in {districts}, and did not record where "
        "that file is.",
        "Give it to --districts to count them again.",
    )


def unknown_stand_ids(count: int, trips: int, examples: list[str]) -> Words:
    listed = ", ".join(examples) + (", ..." if count > len(examples) else "")
    return (
        f"The trips name {counted(count, 'stand')} that the list of today's stands lacks. "
        f"That leaves {counted(trips, 'trip')} counted as from no stand.",
        f"Look for these ids of --from-stand in the file of stands: {listed}.",
    )


def measured_on_earlier_trips(flags: list[str]) -> Words:
    return (
        "These trips cannot show all that the bays rest on, so what the earlier plan measured on "
        "its own trips was taken as given.",
        f"To change that, give {' and '.join(flags)}.",
    )


def shares_of_other_files(has_bays: bool) -> Words:
    lost = "trips a day are the file's own" + (" and bays were not counted" if has_bays else "")
    return (
        f"It is not known what share of all trips these are, so {lost}.",
        "The earlier plan's shares are for other files. "
        "Give --sample-share for these, with any --dwell and --stand-share.",
    )


# A diff


def streets_changed() -> Words:
    return (
        "The streets have changed since the second plan was made, so its figures here are not "
        "those of its own report.",
        "",
    )


def first_plan_serves_none() -> Words:
    return (
        "The first plan serves none of the second's trips. The two may be for different areas.",
        "",
    )


def districts_changed() -> Words:
    return (
        "Plan B's file of districts is gone or has changed, so the trips in each district are not "
        "counted as in its own report.",
        "",
    )
