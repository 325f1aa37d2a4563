"""A plan's options, checked, with their files read, before any long work starts."""

import os
from dataclasses import dataclass
from typing import Any

from geodbscan._core import units
from geodbscan.errors import InputError
from geodbscan.evaluation.profiles import Sizing
from geodbscan.hotspots.choice import Clustering
from geodbscan.inputs.layers import (
    NO_PLACES,
    Layer,
    Polygons,
    layer_name,
    read_places,
    read_polygons,
)
from geodbscan.inputs.sources import list_files
from geodbscan.siting.rules import Budget, Centroids, Ground
from geodbscan.walking.lines import read_lines
from geodbscan.walking.model import Walking
from geodbscan.walking.network import build_network
from geodbscan.walking.straight import StraightLine
from geodbscan.walking.streets import Streets

MAX_WALK_M = 50_000
_LAYERS = ("candidates", "existing", "exclude", "streets", "districts")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keyword options of `plan` as they were given, which documents them."""

    eps_m: float | str = "auto"
    min_samples: int | str | None = None
    method: str = "dbscan"
    max_stations: int | str | None = None
    max_repeats: int | str | None = None
    walk_m: float | str = 300.0
    site: str = "centroid"
    min_served: int | str = 0
    stations: int | str | None = None
    cover: float | str | None = None
    goal: str | None = None
    candidates: Layer | None = None
    existing: Layer | None = None
    exclude: Layer | None = None
    spacing_m: float | str = 0.0
    holdout: bool = True
    streets: Layer | None = None
    districts: Layer | None = None
    dwell_s: float | str | None = None
    sample_share: float | str | None = None
    stand_share: float | str | None = None


@dataclass(frozen=True)
class Request:
    clustering: Clustering
    max_repeats: int | None
    ground: Ground
    rule: Centroids | Budget
    holdout: bool
    districts: Polygons | None
    sizing: Sizing | None
    #: The options for the record: plain values, and files by name.
    settings: dict[str, Any]
    paths: list[str]


def check_request(options: Options) -> Request:
    clustering, rule, sizing = _clustering(options), _rule(options), _sizing(options)
    walk_m = units.metres(options.walk_m, "--walk")
    if not 1 <= walk_m <= MAX_WALK_M:
        raise InputError(f"--walk must be from 1 m to {MAX_WALK_M // 1000} km, not {walk_m:g} m.")
    spacing_m = units.metres(options.spacing_m, "--spacing", allow_zero=True)
    max_repeats = _whole(options.max_repeats, "--max-repeats", 1)
    walking: Walking = StraightLine(walk_m)
    if options.streets is not None:
        walking = Streets(build_network(read_lines(options.streets)), walk_m)
    ground = Ground(
        walking,
        NO_PLACES if options.existing is None else read_places(options.existing),
        None if options.exclude is None else read_polygons(options.exclude, "--exclude"),
        spacing_m,
    )
    districts = (
        None if options.districts is None else read_polygons(options.districts, "--districts")
    )
    layers = {name: layer for name in _LAYERS if (layer := getattr(options, name)) is not None}
    settings = {
        **vars(clustering),
        "max_repeats": max_repeats,
        "walk_m": walk_m,
        "site": options.site.lower(),
        "min_served": rule.min_served if isinstance(rule, Centroids) else 0,
        **{name: getattr(rule, name, None) for name in ("stations", "cover", "goal")},
        "spacing_m": spacing_m,
        "holdout": bool(options.holdout),
        **{name: layer_name(layers[name]) if name in layers else None for name in _LAYERS},
        **{name: getattr(sizing, name, None) for name in Sizing.__annotations__},
    }
    files = [file for layer in layers.values() for file in list_files(layer)]
    paths = list(map(os.path.realpath, files))
    return Request(
        clustering,
        max_repeats,
        ground,
        rule,
        bool(options.holdout),
        districts,
        sizing,
        settings,
        paths,
    )


def _whole(value: int | str | None, option: str, least: int) -> int | None:
    return None if value is None else units.whole(value, option, least)


def _clustering(options: Options) -> Clustering:
    method = units.one_of(options.method, "--method", "dbscan", "hdbscan")
    eps_m: float | str = "auto" if options.eps_m is None else str(options.eps_m).strip().lower()
    if eps_m not in ("auto", "knee"):
        eps_m = units.metres(options.eps_m, "--eps")
        if eps_m < 0.01:
            raise InputError(
                f"--eps is a distance in metres, not degrees or radians, and {eps_m:g} m is under "
                "the limit of 1 cm. Try 100m, or auto."
            )
    if method == "hdbscan" and eps_m != "auto":
        raise InputError("--method hdbscan finds its own distances. Leave out --eps.")
    min_samples = _whole(options.min_samples, "--min-samples", 1)
    most = _whole(options.max_stations, "--max-stations", 1)
    if most and (eps_m == "knee" or (min_samples and (eps_m != "auto" or method == "hdbscan"))):
        raise InputError(
            "--max-stations limits the search for parameters, and here none is searched. Leave out "
            "--eps or --min-samples, or use --stations for a fixed number."
        )
    return Clustering(method, eps_m, min_samples, most or Clustering.max_stations)


def _rule(options: Options) -> Centroids | Budget:
    at_pickup = units.one_of(options.site, "--site", "centroid", "pickup") == "pickup"
    min_served = units.whole(options.min_served or 0, "--min-served", 0)
    goal = options.goal and units.one_of(options.goal, "--goal", "access", "served")
    if options.stations is None and options.cover is None:
        if goal or options.candidates is not None:
            raise InputError("--goal and --candidates need --stations or --cover. Add one of them.")
        return Centroids(at_pickup, min_served)
    if options.stations is not None and options.cover is not None:
        raise InputError("--stations and --cover each set the number of stations. Give only one.")
    if min_served or at_pickup:
        raise InputError(
            "--min-served and --site are for a station in each hotspot. "
            "Leave them out with --stations or --cover."
        )
    if options.cover is not None and goal == "access":
        raise InputError("--cover is a served share, so its goal is served. Leave out --goal.")
    cover = None if options.cover is None else units.share(options.cover, "--cover")
    return Budget(
        _whole(options.stations, "--stations", 0),
        cover,
        "served" if cover else goal or "access",
        None if options.candidates is None else read_places(options.candidates),
    )


def _sizing(options: Options) -> Sizing | None:
    dwell, sample, stand = options.dwell_s, options.sample_share, options.stand_share
    if dwell is None and sample is None and stand is None:
        return None
    if dwell is None or sample is None or stand is None:
        raise InputError(
            "Bays need all of --dwell (how long a taxi waits), --sample-share (how much of all "
            "trips the file holds) and --stand-share (how many riders would use a stand). "
            "A guess at any of them would mislead."
        )
    return Sizing(
        units.seconds(dwell, "--dwell"),
        units.share(sample, "--sample-share"),
        units.share(stand, "--stand-share"),
    )
