"""The words of the warnings about how files were read. Each function gives a finding and advice.

A list of columns, labels or words comes as one text, quoted and shortened for a message.
"""

from geodbscan._core.units import counted
from geodbscan.errors import Words

_SAY_FORMAT = 'Say how they are written with --date-format, such as day-first or "%m/%d/%Y".'
#: Each reason why a table's dates or hours cannot be used: a clause that says so, and the remedy.
_TIME_DOUBTS = {
    "short_buddhist_years": (
        "The two-digit years in {file} seem to be Buddhist ones, where 59 stands for 2016",
        "Write the years with four digits, as 2559 or 2016.",
    ),
    "year_first_or_last": (
        "The dates of {file} have two-digit years, which may come first or last",
        "Say which with --date-format: year-first, day-first or month-first.",
    ),
    "day_or_month": ("Day and month cannot be told apart in the dates of {file}", _SAY_FORMAT),
    "maybe_swapped": (
        "A spreadsheet seems to have swapped day and month in some dates of {file}",
        "Export the original again, with that column as text. If the dates are right, write "
        "them all in one form and name it with --date-format.",
    ),
    "only_clock_times": (
        "{column!r} in {file} has only clock times",
        "If another column holds the dates, give --time both names, with a comma between.",
    ),
    "no_dates": ("No dates could be read from {column!r} in {file}", _SAY_FORMAT),
    "rounded_epochs": (
        "The epoch times in {column!r} of {file} were rounded to a few figures, as when a "
        "spreadsheet saves 1.46E+09",
        "Export the original again, with that column as text.",
    ),
    "lost_am_and_pm": (
        "The hours in {column!r} of {file} all lie from 1 to 12, as on a 12-hour clock that has "
        "lost its AM and PM",
        "Export the times again on the 24-hour clock. If they are on it already, say so with a "
        '--date-format that has %H, such as "%Y-%m-%d %H:%M:%S".',
    ),
    "unknown_am_or_pm": (
        "The times in {file} have a word that may mean AM or PM but is not known ({words})",
        "Replace it with AM or PM, or write the times on the 24-hour clock.",
    ),
}


# Files and rows


def not_read(place: str, names: list[str]) -> Words:
    shown = ", ".join("".join(filter(str.isprintable, name)) for name in names)
    return f"Not read from {place}: {shown}.", ""


def not_read_beside_traces() -> Words:
    return "Some files beside the traces were not read, as they are not tables of pings.", ""


def guessed_encoding(file: str) -> Words:
    return (
        f"{file} is not UTF-8, and was read as Western European text (Windows-1252).",
        "If its names look garbled, name its encoding, as in --encoding cp1251.",
    )


def overfull_rows(file: str, rows: int) -> Words:
    return (
        f"{file} has {counted(rows, 'row')} with more cells than its header. They were read from "
        "the left; any that looked shifted are unreadable.",
        "",
    )


def same_rows(files: list[str]) -> Words:
    return (
        f"{files[0]} and {files[1]} seem to hold the same rows. Both were counted, so leave one "
        "out if it is a copy.",
        "",
    )


def unused_count_column(file: str, column: str) -> Words:
    return (
        f"Each row of {file} counts as one trip.",
        f"If its column {column!r} holds numbers of trips, pass that name to --weight.",
    )


def some_rows_empty(column: str, rows: int, all_rows: int, labels: str, conditions: str) -> Words:
    return (
        f"The column {column!r} says that the cab was empty in {rows:,} of {all_rows:,} rows "
        f"({labels}), and those are no pickups.",
        f"Keep only the pickups with {conditions}, or count every row with --all-pickups.",
    )


# Positions


def whole_number_degrees(file: str, columns: list[str], crs: str) -> Words:
    return (
        f"The whole numbers in {columns[0]!r} and {columns[1]!r} of {file} were read as degrees "
        "without their decimal point.",
        f"That is --crs {crs}.",
    )


def positions_are_dropoffs(file: str, columns: str) -> Words:
    return (
        f"The positions in {file} are drop-offs ({columns}). Wherever the results speak of "
        "pickups, they count where rides end, and not where people hail a cab.",
        "",
    )


def mixed_tracks(share: float) -> Words:
    return (
        f"{share:.0%} of the pings are farther from the one before than a cab can drive, so "
        "several vehicles or days seem to be taken for one.",
        "Name the vehicle's column with --vehicle, and the date's and the time's with --time.",
    )


# Times


def times_in_doubt(
    doubt: str, what: str, file: str, column: str | None, words: str, is_needed: bool = False
) -> Words:
    """`what` is "dates", "hours" or "times". If a filter needs them, this words its refusal."""
    cause, remedy = _TIME_DOUBTS[doubt]
    outcome = f"and the filter needs {what}" if is_needed else f"so no {what} were used"
    return f"{cause.format(file=file, column=column, words=words)}, {outcome}.", remedy


def no_clear_time_column(file: str, columns: str) -> Words:
    return (
        f"The times in {file} were not used, because no column is clearly the pickup's.",
        f"They could be in {columns}. Name the column with --time.",
    )


def earlier_time_columns(file: str, column: str, earlier: str) -> Words:
    return (
        f"The times in {file} were taken from {column!r}, though it has earlier ones in {earlier}.",
        "If those are the pickups' times, name the column with --time.",
    )


def dates_swapped_back(file: str) -> Words:
    return (
        f"A spreadsheet had swapped day and month in the dates of {file} that fall on the 1st to "
        "the 12th, and left the others as text. They were swapped back.",
        "",
    )


def some_unknown_am_or_pm(file: str, words: str) -> Words:
    return (
        f"A few times in {file} have a word that is not known as AM or PM ({words}). Those rows "
        "count as having no time.",
        "",
    )


def rows_without_time(file: str, rows: int, rejected_as: str | None) -> Words:
    fate = f"They count as {rejected_as}" if rejected_as else "They are kept"
    return f"{file} has {counted(rows, 'row')} with no readable time. {fate}.", ""


def wrong_clocks(example: str, trips: int) -> Words:
    return (
        f"Dates far from the rest, such as {example}, were taken for wrong clocks in "
        f"{counted(trips, 'trip')}. Such trips are kept, and count as having no date.",
        "",
    )


def filtered_in_utc() -> Words:
    return "The time filter was applied in UTC.", "For local time, give --timezone."


def times_have_no_zone(file: str, rows: int | None) -> Words:
    """`rows` is None where that goes for all of them."""
    some = f"{counted(rows, 'row')} of " if rows else ""
    return (
        f"The times in {some}{file} were used as written.",
        "--timezone cannot apply: they have no offset from UTC, or no clock time. If they are in "
        "UTC, put UTC in the column's name.",
    )


def saved_times_have_no_zone(file: str) -> Words:
    return (
        f"The times in {file} were used as written.",
        "--timezone cannot apply: the file was read before, and its times no longer say which zone "
        "they are in. Give --timezone when reading the original file.",
    )


def summer_time_unknown(file: str) -> Words:
    return (
        f"Summer time may put the hours in {file} out by one.",
        "--timezone cannot apply exactly without dates.",
    )


def no_times_to_convert(file: str) -> Words:
    return f"There are no usable dates and times in {file}.", "--timezone cannot apply."


# Rides

#: Why a drop-off's position, a duration or a fare is not used.
_RIDE_FAULTS = {
    "unreadable": "blank or unreadable",
    "not_seen": "not seen to end",
    "zero": "at 0,0",
    "swapped": "with latitude and longitude swapped",
    "out_of_range": "out of range",
    "stray": "far from all the trips",
    "not_positive": "ending no later than the pickup",
    "too_long": "over 6 hours",
    "too_fast": "faster than 200 km/h",
    "negative": "negative",
    "in_doubt": "with a mark that could be for decimals or for thousands",
}


def _without(what: str, rows: dict[str, int], kept: int) -> str:
    """A sentence on the kept pickups that lack something, given the `rows` with each fault."""
    most_first = sorted(rows, key=rows.__getitem__, reverse=True)
    reasons = ", ".join(f"{rows[fault]:,} {_RIDE_FAULTS[fault]}" for fault in most_first)
    return (
        f"There is no usable {what} for {sum(rows.values()):,} of {counted(kept, 'pickup')}: "
        f"{reasons}. The pickups themselves are kept."
    )


def bad_dropoff_positions(rows: dict[str, int], kept: int) -> Words:
    advice = (
        "If the columns are the wrong way round, name them with --dropoff-lat and --dropoff-lon."
    )
    return _without("drop-off position", rows, kept), advice if 2 * rows.get(
        "swapped", 0
    ) > kept else ""


def bad_durations(rows: dict[str, int], kept: int) -> Words:
    advice = "If the wrong column was read, name another with --dropoff-time or --duration."
    is_most = 2 * (sum(rows.values()) - rows.get("not_seen", 0)) > kept
    return _without("drop-off time", rows, kept), advice if is_most else ""


def bad_fares(rows: dict[str, int], kept: int) -> Words:
    advice = "Save the fares with no marks between their thousands." if "in_doubt" in rows else ""
    return _without("fare", rows, kept), advice


def no_dropoff_positions(has_zones: bool) -> Words:
    if has_zones:
        return "The trips have zones and no coordinates, so they have no drop-off positions.", ""
    return (
        "No drop-off positions were found.",
        "If the trips have them, name the columns with --dropoff-lat and --dropoff-lon.",
    )


def no_durations() -> Words:
    return (
        "No drop-off times or durations were found.",
        "If the trips have them, name the column with --dropoff-time or --duration.",
    )


def unusual_speeds() -> Words:
    return (
        "Most rides are far slower or faster than a taxi, so their times seem to be misread.",
        "Check --dropoff-time, or the unit of --duration. If only one end's times are in UTC, give "
        "--timezone.",
    )
