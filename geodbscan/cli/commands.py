"""The three commands. Heavy modules are imported inside them, so that --help answers at once."""

import atexit
import gc
import inspect
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import Annotated, Any

import typer

import geodbscan
from geodbscan.cli import options as o
from geodbscan.cli.terminal import running, say

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _version(asked: bool) -> None:
    if asked:
        say([f"geodbscan {geodbscan.__version__}"])
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find where to put taxi stations, from a file of pickups.

    Distances take m, km, ft or mi; a bare number is metres.
    """


def _shared(
    files: o.Files,
    out: o.Out,
    walk_m: o.Walk = None,
    eps_m: o.Eps = None,
    min_samples: o.MinSamples = None,
    max_stations: o.MaxStations = None,
    max_repeats: o.MaxRepeats = None,
    lat: o.Lat = None,
    lon: o.Lon = None,
    time: o.Time = None,
    weight: o.Weight = None,
    crs: o.Crs = None,
    date_format: o.DateFormat = None,
    timezone: o.Timezone = None,
    where: o.Where = None,
    hours: o.Hours = None,
    days: o.Days = None,
    start: o.Start = None,
    end: o.End = None,
    area: o.Area = None,
    n_jobs: o.Jobs = None,
) -> None:
    """The options of every command."""


def _command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command whose `**options` are the shared ones."""
    shared = list(inspect.signature(_shared).parameters.values())
    *own, _ = inspect.signature(function).parameters.values()
    function.__signature__ = inspect.Signature([*shared[:7], *own, *shared[7:]])  # type: ignore[attr-defined]
    function.__annotations__ |= _shared.__annotations__
    return app.command()(function)


def _prepare(command: str, options: dict[str, Any]) -> tuple[list[str], str, dict[str, Any]]:
    """The files, the output folder once it is known to be usable, and the options given."""
    from geodbscan.inputs.sources import list_files
    from geodbscan.report.saving import check_folder

    given = {name: value for name, value in options.items() if value is not None}
    files, out = given.pop("files"), given.pop("out")
    layers = [value for value in given.values() if isinstance(value, str) and os.path.isfile(value)]
    inputs = [os.path.realpath(str(file)) for file in (*list_files(files), *layers)]
    sited = "stations" in given or "cover" in given
    check_folder(command, out, inputs, sited=sited, districts="districts" in given)
    return files, out, given


@_command
def plan(
    method: o.Method = None,
    stations: o.Stations = None,
    cover: o.Cover = None,
    goal: o.Goal = None,
    candidates: o.Candidates = None,
    existing: o.Existing = None,
    exclude: o.Exclude = None,
    spacing_m: o.Spacing = None,
    streets: o.Streets = None,
    site: o.Site = None,
    min_served: o.MinServed = None,
    no_holdout: o.NoHoldout = False,
    districts: o.Districts = None,
    dwell_s: o.Dwell = None,
    sample_share: o.SampleShare = None,
    stand_share: o.StandShare = None,
    tiles: o.Tiles = "openfreemap",
    attribution: o.Attribution = None,
    keep: o.Keep = None,
    scheduler: o.Scheduler = None,
    **options: Any,
) -> None:
    """Place stations, and write a report with a map."""
    own = dict(locals())
    for name in ("options", "no_holdout", "tiles", "attribution", "scheduler"):
        del own[name]
    with running() as progress:
        from geodbscan.report import basemap, text

        basemap.choose_basemap(tiles, attribution)
        files, out, given = _prepare("plan", options | own)
        with _cluster(scheduler, out, given) as client:
            result = geodbscan.plan(
                files, holdout=not no_holdout, client=client, progress=progress, **given
            )
            result.save(out, tiles=tiles, attribution=attribution)
    summary = result.summary
    say([text.answer(summary), *text.context(summary), text.hotspot_line(summary)])
    _finish(summary, out, "report.html")


def _cluster(scheduler: str | None, out: str, given: dict[str, Any]) -> Any:
    if scheduler is None:
        return nullcontext()
    from geodbscan.distributed.cluster import connect, refuse_local_options

    refuse_local_options(given.get("method"), given.get("eps_m"))
    return connect(scheduler, out, given.get("n_jobs"))


@_command
def tune(**options: Any) -> None:
    """Choose eps and min_samples, and show the evidence."""
    with running() as progress:
        files, out, given = _prepare("tune", options)
        result = geodbscan.tune(files, progress=progress, **given)
        result.save(out)
    say(
        [
            f"Use --eps {result.eps_m:g}m --min-samples {result.min_samples}.",
            result.summary["reason"],
        ]
    )
    _finish(result.summary, out, "tune.html")


@_command
def compare(**options: Any) -> None:
    """Score DBSCAN against other ways of placing stations."""
    with running() as progress:
        files, out, given = _prepare("compare", options)
        result = geodbscan.compare(files, progress=progress, **given)
        result.save(out)
    say([*repr(result).splitlines(), "Served is by straight line."])
    _finish(result.summary, out, "compare.html")


def _finish(summary: dict[str, Any], out: str, page: str) -> None:
    from geodbscan.report import text

    columns = [f"Columns of {line}" for line in text.column_lines(summary)]
    say([text.rows_line(summary), *columns, f"Open {os.path.join(out, page)}"])


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Imports make millions of objects that live on. Tracing them again and again, and once more at
    # exit, slows a small plan.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    app(prog_name="geodbscan")
