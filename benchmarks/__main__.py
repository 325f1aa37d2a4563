"""Usage: python -m benchmarks [NAME...]. Exits with 1 if a target is missed or a result wrong."""

import sys

from benchmarks import app, clustering, commands, covering, fleet, jobs, large, space_time, traces
from benchmarks.common import DATA, MISSES

USUAL = [
    clustering.peers, clustering.easy, clustering.reference, clustering.scaling, clustering.cliffs,
    clustering.after_fit, space_time.space_time, space_time.space_time_cliffs,
    commands.start_up, commands.reading, commands.planning, commands.methods, commands.spopt,
    commands.report, commands.edit, jobs.jobs, jobs.hard_options, covering.covering, app.app,
    fleet.fleet, fleet.simulators,
]  # fmt: skip
SLOW = [large.hundred_million, large.cluster, traces.pings, covering.covering_high, app.app_large]
BY_NAME = {run.__name__: run for run in (*USUAL, *SLOW)}

if __name__ == "__main__":
    if not DATA.is_dir() or set(sys.argv[1:]) - set(BY_NAME):
        sys.exit(f"The benchmarks are {', '.join(BY_NAME)}. They need the real data at {DATA}.")
    for run in [BY_NAME[name] for name in sys.argv[1:]] or USUAL:
        print(f"\n{run.__name__}: {run.__doc__}", flush=True)
        run()
    sys.exit(f"\nMissed: {', '.join(MISSES)}" if MISSES else 0)
