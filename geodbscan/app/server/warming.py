"""Load the libraries and compile the kernels while the user is still choosing a file."""

import threading
from pathlib import Path
from tempfile import TemporaryDirectory

import geodbscan
from geodbscan import sample_city
from geodbscan.app.work.jobs import Jobs


def warm_up(jobs: Jobs) -> None:
    """Start a thread that runs every stage on the sample city, and stands aside for any job."""
    threading.Thread(target=_run_every_stage, args=[jobs], daemon=True).start()


def _run_every_stage(jobs: Jobs) -> None:
    def stand_aside(step: str, share: float) -> None:
        jobs.wait_until_idle()

    try:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            jobs.wait_until_idle()
            sample_city.write(folder)
            study = geodbscan.Study(folder / "synthetic-pickups.csv.gz", progress=stand_aside)
            study.hotspots()
            study.plan(holdout=False)
            plan = study.plan(stations=3, holdout=False)
            jobs.wait_until_idle()
            plan.save(folder / "plan")
            plan.fleet(cars=10)
            study.plan(stations=3, holdout=False, streets=folder / "synthetic-streets.geojson")
    except (OSError, geodbscan.InputError, RuntimeError):
        pass  # The disk is full, or the program is ending. Each stage compiles when it is needed.
