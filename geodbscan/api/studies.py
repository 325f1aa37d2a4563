"""`tune` and `compare`: the evidence for a plan's parameters and for its method."""

import copy
from typing import Any, Unpack

import pandas as pd

from geodbscan import outputs, studies
from geodbscan._core.workers import Progress
from geodbscan.api.public import public, start_engine, warn
from geodbscan.inputs.sources import File, Source
from geodbscan.options.declared import HotspotOptions
from geodbscan.options.settings import FILES, Settings
from geodbscan.plans.results import ComparisonFindings, TuningFindings
from geodbscan.steps.request import Request, check_request, check_source
from geodbscan.steps.runs import Run, load


class Tuning:
    """The chosen `eps_m` and `min_samples`, with the evidence for them."""

    def __init__(self, found: TuningFindings, inputs: list[str], settings: Settings) -> None:
        self._found, self._inputs, self._settings = found, inputs, settings
        self.summary: dict[str, Any] = copy.deepcopy(dict(found.summary))
        self.eps_m: float = self.summary["eps_m"]
        self.min_samples: int = self.summary["min_samples"]
        #: The options to give `plan`.
        self.advice: dict[str, Any] = {"eps_m": self.eps_m, "min_samples": self.min_samples}
        #: One row for each setting, as in sweep.csv.
        self.sweep: pd.DataFrame = found.sweep.copy()
        #: The k-distance curve, ascending, and its knee if it has one.
        self.k_distances_m = found.k_distances.distances_m
        self.knee_m: float | None = found.k_distances.knee_m

    @public
    def save(self, folder: File) -> None:
        """Write tune.html, sweep.csv and tune.json."""
        to = outputs.destination("tune", folder, self._inputs)
        writers = outputs.tuning_writers(self._found, self._settings, Settings.check(self.advice))
        to.save(writers, self._found.summary)

    def __repr__(self) -> str:
        return f"<Tuning: eps_m={self.eps_m:g}, min_samples={self.min_samples}>"


class Comparison:
    """Several methods, scored on the same trips."""

    def __init__(self, found: ComparisonFindings, inputs: list[str], settings: Settings) -> None:
        self._found, self._inputs, self._settings = found, inputs, settings
        self.summary: dict[str, Any] = copy.deepcopy(dict(found.summary))
        #: One row for each method, as in compare.csv.
        self.table: pd.DataFrame = found.compared.table.copy()
        #: The options to give `plan`, for DBSCAN or siting, whichever gave more access.
        self.advice: dict[str, Any] = _best_options(found)

    @public
    def save(self, folder: File) -> None:
        """Write compare.html, compare.csv and compare.json."""
        to = outputs.destination("compare", folder, self._inputs)
        writers = outputs.comparison_writers(
            self._found, self._settings, Settings.check(self.advice)
        )
        to.save(writers, self._found.summary)

    def __repr__(self) -> str:
        return str(self.table.drop(columns="note").round(3).to_string(index=False))


def _best_options(found: ComparisonFindings) -> dict[str, Any]:
    table, summary = found.compared.table.set_index("method"), found.summary
    dbscan, sited = table.iloc[0], table.iloc[-1]
    if sited["access"] > dbscan["access"]:
        return {"stations": int(sited["stations"])}
    return {"eps_m": summary["eps_m"], "min_samples": summary["min_samples"]}


@public
def tune(
    trips: Source, *, progress: Progress | None = None, **options: Unpack[HotspotOptions]
) -> Tuning:
    """Choose eps and min_samples as `plan` does, and sweep the settings around them.

    Parameters
    ----------
    trips, progress
        As for `plan`.
    {options}

    Returns
    -------
    Tuning

    Examples
    --------
    >>> tuning = geodbscan.tune("data/synthetic-pickups.csv.gz", end="2026-03-02", eps_m=40)
    >>> tuning.sweep.query("chosen")["eps_m"].tolist()
    [40.0]
    """
    run, request = _start(trips, options, progress)
    found = studies.make_tuning(run, request)
    warn(found.summary["warnings"])
    return Tuning(found, run.source.paths, request.settings.without(["holdout"]))


@public
def compare(
    trips: Source, *, progress: Progress | None = None, **options: Unpack[HotspotOptions]
) -> Comparison:
    """Score DBSCAN, HDBSCAN, k-means, hierarchical clustering and siting on the same trips.

    Parameters
    ----------
    trips, progress
        As for `plan`.
    {options}

    Returns
    -------
    Comparison

    Examples
    --------
    >>> table = geodbscan.compare("data/synthetic-pickups.csv.gz", end="2026-03-02").table
    >>> table.set_index("method")["access"].idxmax()
    'sited for access'
    """
    run, request = _start(trips, options, progress)
    found = studies.make_comparison(run, request)
    warn(found.summary["warnings"])
    return Comparison(found, run.source.paths, request.settings.without(["holdout"]))


def _start(
    trips: Source, options: HotspotOptions, progress: Progress | None
) -> tuple[Run, Request]:
    settings = Settings.check({FILES: trips, "holdout": False, **options})
    request, engine = check_request(settings), start_engine(None, settings["n_jobs"], progress)
    return load(check_source(settings), request, engine)
