"""The commands. Heavy modules are imported inside them, so that --help answers at once."""

import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import geodbscan
from geodbscan.cli.parsing import command, given
from geodbscan.cli.process import prepare_exit, prepare_process
from geodbscan.cli.terminal import faults_as_messages, running, say
from geodbscan.options.declared import (
    ClusterOption,
    FindHotspotsOptions,
    FleetOptions,
    HotspotOptions,
    JobsOption,
    MapOptions,
    OutOption,
    PlanOptions,
    options_of,
)
from geodbscan.options.settings import FILES, Settings

if TYPE_CHECKING:
    from geodbscan.study.resolving import Resolved
    from geodbscan.study.source import TripSource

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


_FILES = typer.Argument(
    metavar="FILE",
    help="Pickups: CSV, Parquet, Excel or GIS files, or folders.",
    show_default=False,
)


@app.command("app")
def start_app(
    files: Annotated[list[str] | None, _FILES] = None,
    workspace: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for scenarios and dropped files.")
    ] = Path("~/geodbscan-workspace"),
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port, or 0 for any free one.")
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Work in the browser, from a dropped file to a report. The data stays on this computer."""

    def announce(address: str, folder: Path) -> None:
        say([f"Open {address}", f"Your work is kept in {folder}", "Press Ctrl-C to stop."])
        sys.stdout.flush()

    with faults_as_messages():
        from geodbscan.app.server.launching import serve

        serve(files or [], workspace, port, opens_browser=not no_browser, announce=announce)


@command(
    app,
    OutOption,
    PlanOptions,
    MapOptions,
    ClusterOption,
    examples="""
    A station for each hotspot:
      geodbscan plan pickups.csv --out reports/hotspots
    The best 30 to add to today's stands:
      geodbscan plan pickups.csv --existing stands.csv --stations 30 --out reports/a
    Change that plan:
      geodbscan plan --base reports/a --drop 3 --move 5=40.7728,-73.9525 --out reports/b
    Score it on other trips:
      geodbscan plan february.csv --base reports/a --out reports/february
    Make it again:
      geodbscan plan --config reports/a/settings.toml --out reports/again
    """,
)
def plan(files: Annotated[list[str] | None, _FILES] = None, **options: Any) -> None:
    """Place stations, or change a plan's, and write a report with a map."""
    with running() as progress:
        from geodbscan.api.plan_object import made_plan
        from geodbscan.api.public import open_city
        from geodbscan.report.maps import basemap
        from geodbscan.report.text import plan_text, review_text

        source, resolved = _prepare("plan", files, options)
        settings = resolved.settings
        tiles, attribution, out = settings["tiles"], settings["attribution"], settings["out"]
        basemap.choose_basemap(tiles, attribution)
        with _cluster(settings) as client:
            result = made_plan(open_city(source, settings, client, progress), resolved)
            result.save(out, tiles=tiles, attribution=attribution)
    summary: Any = result.summary
    say(plan_text.in_brief(summary))
    if summary["review"]:
        say([review_text.verdicts_line(summary["review"])])
    _finish(summary, out, "report.html")


@command(
    app,
    OutOption,
    MapOptions,
    JobsOption,
    ClusterOption,
    examples="geodbscan diff reports/a reports/b --out reports/a-to-b",
)
def diff(
    a: Annotated[str, typer.Argument(metavar="A", help="The folder of the plan before.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The folder of the plan after.")],
    **options: Any,
) -> None:
    """Compare two plans: which stations changed, and who gains and who loses."""
    with running() as progress:
        from geodbscan.api.outputs import check_folder
        from geodbscan.report.maps import basemap
        from geodbscan.report.text import diff_text

        settings = Settings.check(given(options))
        tiles, attribution, out = settings["tiles"], settings["attribution"], settings["out"]
        basemap.choose_basemap(tiles, attribution)
        check_folder("diff", out, (), settings)
        with _cluster(settings) as client:
            n_jobs = settings["n_jobs"]
            result = geodbscan.diff(a, b, client=client, n_jobs=n_jobs, progress=progress)
        result.save(out, tiles=tiles, attribution=attribution)
    summary: Any = result.summary
    say([diff_text.answer(summary), *diff_text.context(summary), *diff_text.basis(summary)])
    say([f"Open {os.path.join(out, 'diff.html')}"])


@command(
    app,
    OutOption,
    FleetOptions,
    MapOptions,
    examples="""
    Learn from the plan's earlier days, and replay its later ones with 700 cars:
      geodbscan fleet reports/a --cars 700 --out reports/fleet
    Find the smallest fleet for other trips:
      geodbscan fleet reports/a february.csv --out reports/fleet
    """,
)
def fleet(
    plan: Annotated[str, typer.Argument(metavar="PLAN", help="The folder of a plan.")],
    trips: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="TRIPS",
            help="Rides to replay. Default: the plan's later days.",
            show_default=False,
        ),
    ] = None,
    **options: Any,
) -> None:
    """Find how many cars to keep at each station, and what that does to waits."""
    with running() as progress:
        from geodbscan.api.outputs import check_folder
        from geodbscan.report.maps import basemap
        from geodbscan.report.text import fleet_text

        typed = given(options)
        settings = Settings.check(typed)
        tiles, attribution, out = settings["tiles"], settings["attribution"], settings["out"]
        basemap.choose_basemap(tiles, attribution)
        check_folder("fleet", out, (), settings)
        opened = geodbscan.open_plan(plan, n_jobs=settings["n_jobs"], progress=progress)
        asked = {name: typed[name] for name in options_of(FleetOptions) if name in typed}
        result = opened.fleet(trips or None, progress=progress, **asked)
        result.save(out, tiles=tiles, attribution=attribution)
    summary: Any = result.summary
    say([fleet_text.answer(summary), *fleet_text.figures_line(summary)])
    say([*fleet_text.context(summary), fleet_text.speed(summary)])
    _finish(summary, out, "fleet.html")


@command(
    app,
    OutOption,
    FindHotspotsOptions,
    MapOptions,
    ClusterOption,
    examples="geodbscan hotspots pickups.csv --out reports/hotspots",
)
def hotspots(files: Annotated[list[str], _FILES], **options: Any) -> None:
    """Find the hotspots, when each is busy, which are changing, and what was a one-off."""
    with running() as progress:
        from geodbscan.api.hotspots import found_hotspots
        from geodbscan.api.public import open_city
        from geodbscan.report import pages
        from geodbscan.report.maps import basemap

        source, resolved = _prepare("hotspots", files, options)
        settings = resolved.settings
        tiles, attribution, out = settings["tiles"], settings["attribution"], settings["out"]
        basemap.choose_basemap(tiles, attribution)
        with _cluster(settings) as client:
            result = found_hotspots(open_city(source, settings, client, progress), resolved)
        result.save(out, tiles=tiles, attribution=attribution)
    say(pages.hotspot_lines(result._found))
    _finish(result.summary, out, "hotspots.html")


@command(app, OutOption, HotspotOptions, examples="geodbscan tune pickups.csv --out reports/tune")
def tune(files: Annotated[list[str], _FILES], **options: Any) -> None:
    """Choose eps and min_samples, and show the evidence."""
    result, next_step = _run_and_save("tune", files, options)
    from geodbscan.report.text import plan_text

    say([plan_text.tuning_answer(result.summary), result.summary["reason"], *next_step])
    _finish(result.summary, options["out"], "tune.html")


@command(app, OutOption, HotspotOptions, examples="geodbscan compare pickups.csv --out reports/c")
def compare(files: Annotated[list[str], _FILES], **options: Any) -> None:
    """Score DBSCAN against other ways of placing stations."""
    result, next_step = _run_and_save("compare", files, options)
    say([*repr(result).splitlines(), "Served is by straight line.", *next_step])
    _finish(result.summary, options["out"], "compare.html")


def _run_and_save(
    name: str, files: list[str], options: dict[str, Any]
) -> tuple[Any, tuple[str, ...]]:
    """Run `tune` or `compare`, and save what it finds. Returns that, and any next step."""
    with running() as progress:
        from geodbscan.api.public import open_city
        from geodbscan.api.tuning import compared, tuned

        source, resolved = _prepare(name, files, options)
        city = open_city(source, resolved.settings, None, progress)
        result = tuned(city, resolved) if name == "tune" else compared(city, resolved)
        result.save(resolved.settings["out"])
    return result, result._next_step(result._found.summary, Path.cwd()) or ()


def _prepare(
    name: str, files: list[str] | None, options: dict[str, Any]
) -> "tuple[TripSource, Resolved]":
    """A command's trips and settings, once its output folder is known to be usable."""
    from geodbscan.api.outputs import check_folder
    from geodbscan.study.resolving import resolve
    from geodbscan.study.source import input_paths, trip_source

    resolved = resolve({FILES: files or None, **given(options)})
    settings = resolved.settings
    source = trip_source(settings)
    check_folder(name, settings["out"], input_paths(source, settings), settings)
    return source, resolved


def _cluster(settings: Settings) -> Any:
    """A context that gives the Dask client which --scheduler asks for, or None."""
    if not settings.has("scheduler"):
        return nullcontext()
    from geodbscan.distributed.cluster import connect, refuse_local_options

    refuse_local_options(settings["method"], settings["eps_m"])
    return connect(settings["scheduler"], settings["out"], settings["n_jobs"])


def _finish(summary: Any, out: str, page: str) -> None:
    """Say what was read, and which page to open."""
    from geodbscan.report.text import plan_text

    columns = [f"Columns of {line}" for line in plan_text.column_lines(summary)]
    say([plan_text.rows_line(summary), *columns, f"Open {os.path.join(out, page)}"])


def main() -> None:
    """Run the command that the process was started with."""
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    prepare_process()
    try:
        app(prog_name="geodbscan")
    finally:
        prepare_exit()
