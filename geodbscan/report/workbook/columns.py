"""What the workbook calls each column of a plan's tables, and how it shows the numbers."""

from typing import NamedTuple

from geodbscan.plans.summary import PlanSummary
from geodbscan.report.station_rows import labels

#: Number formats, as a spreadsheet spells them.
GENERAL, COUNT, TENTHS, SHARE, ACCESS = "General", "#,##0", "#,##0.0", "0.0%", "0.000"
_DEGREES, _HOUR = "0.000000", '00":00"'


class Column(NamedTuple):
    """A column's heading, with any unit, and the format of its numbers."""

    heading: str
    number_format: str = GENERAL


#: The columns of stations.csv and closed.csv, in the order that a sheet has them.
_STATIONS = {
    "station": Column("Station"),
    "name": Column("Name"),
    "ref": Column("Ref"),
    "verdict": Column("Verdict"),
    "reason": Column("Reason"),
    "max_bays": Column("Room for (bays)", COUNT),
    "bays_needed": Column("Bays needed", COUNT),
    "hours": Column("Hours now"),
    "busy_hours": Column("Busy hours"),
    "trips_lost_with_closures": Column("Trips lost with the other closures", COUNT),
    "change": Column("In this plan"),
    "district": Column("District"),
    "phase": Column("Phase"),
    "build_order": Column("Build order"),
    "departures": Column("Recorded departures (trips)", COUNT),
    "dwell_s": Column("Measured wait (s)", COUNT),
    "trips_served": Column("Trips served", COUNT),
    "trips_added": Column("Trips added when built", COUNT),
    "trips_lost_if_closed": Column("Trips lost if it alone closed", COUNT),
    "trips_before": Column("Trips served before it closes or moves", COUNT),
    "trips_lost": Column("Of those, left with no station", COUNT),
    "trips_moved": Column("Of those, still served", COUNT),
    "goes_to": Column("Stations that take them (trips)"),
    "trips_per_day": Column("Trips a day", TENTHS),
    "days_active": Column("Days with trips", COUNT),
    "peak_hour": Column("Peak hour", _HOUR),
    "open_hours": Column("Part-time hours"),
    "pattern": Column("Pattern"),
    "trend": Column("Trend"),
    "peak_taxis_per_hour": Column("Taxis an hour at the peak", TENTHS),
    "bays": Column("Bays in the plan", COUNT),
    "kerb_m": Column("Kerb (m)", COUNT),
    "over_capacity": Column("Taxis an hour with no room", TENTHS),
    "lat": Column("Latitude (°)", _DEGREES),
    "lon": Column("Longitude (°)", _DEGREES),
    "new_lat": Column("New latitude (°)", _DEGREES),
    "new_lon": Column("New longitude (°)", _DEGREES),
    "moves_m": Column("Moves by (m)", COUNT),
    "street": Column("Street"),
    "cross_street": Column("Cross street"),
    "other_cross_street": Column("Other cross street"),
    "side": Column("Side of the street"),
    "side_from": Column("Side chosen from"),
    "landmark": Column("Landmark"),
    "named_after": Column("Named after"),
    "fixed": Column("Fixed"),
    "stable": Column("Holds on later days"),
    "hotspot": Column("Hotspot"),
    "moved_m": Column("From the hotspot's centre (m)", COUNT),
    "top_spot_share": Column("Trips on one exact spot (%)", SHARE),
}
DISTRICTS = {
    "district": Column("District"),
    "stations": Column("Stations", COUNT),
    "trips": Column("Trips", COUNT),
    "served": Column("Trips served", COUNT),
    "served_share": Column("Share served (%)", SHARE),
}


def station_columns(summary: PlanSummary) -> dict[str, Column]:
    """The columns of a plan's stations. As on its page, they say which trips are a sample's."""
    on_page = labels(summary)
    return _STATIONS | {
        name: _STATIONS[name]._replace(heading=on_page[name])
        for name in ("trips_served", "trips_per_day")
    }
