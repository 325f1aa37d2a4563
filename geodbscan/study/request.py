"""What is asked of a plan: its options turned into each stage's own settings, and its small files.

All of this is done before any long work starts, so that a mistake costs no time.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from geodbscan.errors import InputError, Notice
from geodbscan.evaluation.bays.assumptions import NEEDS_ALL_THREE, BayFigures, settle_sizing
from geodbscan.evaluation.bays.queueing import BaySizing
from geodbscan.evaluation.evaluate import NOTHING_RECORDED, Recorded
from geodbscan.hotspots.choice import ClusterSettings
from geodbscan.inputs.geography.district_needs import DistrictNeeds, read_districts
from geodbscan.inputs.geography.places import read_place_table
from geodbscan.inputs.sources import existing_file
from geodbscan.options.combinations import SEARCH_OPTIONS
from geodbscan.options.settings import Settings
from geodbscan.siting.constraints.constraint import Asked, Constraint
from geodbscan.siting.constraints.registry import asked_constraints
from geodbscan.siting.search_run import SearchSettings
from geodbscan.stations.edits import Edits
from geodbscan.study.memory import Memory
from geodbscan.study.resolving import Resolved
from geodbscan.study.start import Start, read_start
from geodbscan.trips.sample_shares import overall_share

_DISTRICT_OPTIONS = (
    "districts",
    "district_column",
    "district_stations",
    "district_share",
    "priority",
)


@dataclass(frozen=True)
class PlanRequest:
    """All that the user asked of one plan. No stage changes it.

    Attributes
    ----------
    settings
        Every option.
    start, edits
        The stations to start from, and the changes to make to them by hand.
    clustering
        How to find the hotspots.
    search
        What to search for, if stations are to be sited by search.
    constraints
        What any new stations must keep to.
    districts, landmarks, sizing
        What to count trips by, name stations after, and count bays by, where those were given.
    notices
        Warnings about the options and their files.
    of_base
        By keyword, the assumptions behind the bays that a base plan measured.
    recorded
        What the trips say of stands and waits, once `with_recorded` has measured that.
    """

    settings: Settings
    start: Start
    edits: Edits
    clustering: ClusterSettings
    search: SearchSettings | None
    constraints: tuple[Constraint, ...]
    districts: DistrictNeeds | None
    landmarks: pd.DataFrame | None
    sizing: BaySizing | None
    notices: tuple[Notice, ...]
    of_base: Mapping[str, float]
    recorded: Recorded = NOTHING_RECORDED

    @property
    def is_at_hotspots(self) -> bool:
        """Whether each hotspot is to get a station. If not, and with no search, none is added."""
        return self.search is None and not self.settings.has("base")


def read_request(
    resolved: Resolved, files: Memory, start: Start | None = None, edits: Edits | None = None
) -> PlanRequest:
    """Read every file that the options name, but for the trips and the streets.

    Parameters
    ----------
    resolved
        The options.
    files
        Remembers what is read.
    start, edits
        For a change to a plan in memory: these take the place of what the options would give.

    Returns
    -------
    PlanRequest
    """
    settings = resolved.settings
    clustering, sizing = _clustering(settings), _sizing(settings)
    if isinstance(settings["streets"], Path):
        files.call(existing_file, settings["streets"])
    districts = districts_of(settings, files)
    start = start or read_start(settings, files)
    search, about_candidates = _search(settings)
    return PlanRequest(
        settings=settings,
        start=start,
        edits=edits or edits_of(settings),
        clustering=clustering,
        search=search,
        constraints=asked_constraints(Asked(settings, districts, sizing, files.call)),
        districts=districts,
        landmarks=files.call(_read_landmarks, settings["landmarks"], settings["encoding"]),
        sizing=sizing,
        notices=(*start.notices, *about_candidates, *resolved.notices),
        of_base=resolved.measured,
    )


def districts_of(settings: Settings, files: Memory) -> DistrictNeeds | None:
    """The districts that the settings name, if any, with what each is to get."""
    if not settings.has("districts"):
        return None
    return files.call(read_districts, *settings.values(_DISTRICT_OPTIONS))


def edits_of(settings: Settings) -> Edits:
    """The changes by hand that the settings ask for."""
    moves = {int(number): position for number, position in (settings["move"] or {}).items()}
    return Edits(settings["drop"] or (), moves, settings["add"] or ())


def _clustering(settings: Settings) -> ClusterSettings:
    clustering = ClusterSettings(
        *settings.values(["method", "eps_m", "min_samples", "max_stations"])
    )
    if settings.changes("max_stations") and not clustering.is_searched:
        raise InputError(
            "--max-stations limits the search for parameters, and here none is searched. Leave out "
            "--eps or --min-samples, or use --stations for a fixed number."
        )
    return clustering


def _search(settings: Settings) -> tuple[SearchSettings | None, list[Notice]]:
    """What to search for, if anything, and any warnings about the file of candidates."""
    if not any(map(settings.has, SEARCH_OPTIONS)):
        return None, []
    candidates, notices = None, []
    if settings.has("candidates"):
        table = read_place_table(settings["candidates"], settings["encoding"])
        candidates, notices = table.places, table.warnings
    counts = settings["stations"] or 0
    *earlier, count = counts if isinstance(counts, list) else [counts]
    search = SearchSettings(
        stations=count,
        cover=settings["cover"],
        goal="served" if settings.has("cover") else settings["goal"] or "access",
        candidates=candidates,
        effort=settings["effort"],
        earlier=tuple(earlier),
        close=settings["close"] or 0,
        relocate=settings["relocate"] or 0,
    )
    return search, notices


def asks_for_bays(settings: Settings) -> bool:
    """Whether an option was given that means nothing unless bays are counted."""
    return any(map(settings.has, ("dwell_s", "stand_share", "max_bays")))


def given_bay_figures(settings: Settings) -> BayFigures:
    """Those of the assumptions behind the bays that the settings give."""
    sample_share = overall_share(settings["sample_share"])
    return BayFigures(settings["dwell_s"], sample_share, settings["stand_share"])


def _sizing(settings: Settings) -> BaySizing | None:
    """The sizing, if all of it is given. Only the trips can show whether they have the rest."""
    given = given_bay_figures(settings)
    if asks_for_bays(settings) and not given.sample_share:
        raise InputError(NEEDS_ALL_THREE)
    return settle_sizing(given, BayFigures(), settings["max_bays"]) if all(given) else None


def _read_landmarks(layer: Any, encoding: str | None) -> pd.DataFrame | None:
    """The `lat`, `lon` and `name` of each named point in any file for --landmarks."""
    if layer is None:
        return None
    places = read_place_table(layer, encoding).places
    if not places.names.any():
        raise InputError("--landmarks needs a column of names, such as name.")
    table = pd.DataFrame({**places.points._asdict(), "name": places.names})
    return table[places.names != ""]
