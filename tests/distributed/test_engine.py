"""The same plans on a real cluster of worker processes."""

import os
import signal
import socket
import subprocess
import sys

import dask
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client

import geodbscan
from geodbscan import InputError
from geodbscan.distributed import cluster, held
from tests.builders import (
    CASES,
    DAY,
    FIXED,
    REAL,
    SAMPLE,
    blobs,
    contents,
    frame,
    real_data,
    run,
    town,
)
from tests.demand.test_doors import rank_and_home
from tests.demand.test_events import FESTIVAL
from tests.demand.test_zones import TRIPS, ZONES
from tests.siting.test_constraints import Case, together


def hold_small_arrays_in_files():
    held.LEAST_FILE_BYTES = 256


@pytest.fixture(scope="module")
def client():
    with cluster.local_cluster(2) as local, Client(local) as connected:
        connected.run(hold_small_arrays_in_files)
        yield connected


def assert_same(client, source, part_rows, progress=None, **options):
    here = geodbscan.plan(source, **options)
    with dask.config.set({"geodbscan.part-rows": part_rows}):
        there = geodbscan.plan(source, client=client, progress=progress, **options)
    assert there.summary == here.summary
    for table in ("stations", "coverage", "station_hours"):
        pd.testing.assert_frame_equal(getattr(there, table), getattr(here, table), check_exact=True)
    pd.testing.assert_frame_equal(there.hotspots, here.hotspots)
    pd.testing.assert_frame_equal(there.trips.compute(), here.trips)
    return here, there


def test_events_uneven_weights_and_short_stands(client):
    trips = FESTIVAL.assign(n=3 * (1 + np.arange(len(FESTIVAL)) % 4))
    sizing = {"dwell_s": "5min", "sample_share": 0.1, "stand_share": 1, "max_bays": 12}
    here, _ = assert_same(client, trips, 700, weight="n", stations=3, **sizing)
    assert here.summary["events"] == 1


def test_the_sample_with_chosen_parameters_and_saved_files(client, tmp_path):
    here, there = assert_same(client, SAMPLE, 8000, keep="fleet", hours="5-3")
    here.save(tmp_path / "here")
    for _ in range(2):
        there.save(tmp_path / "there")
    saved = pd.read_parquet(tmp_path / "there" / "trips.parquet")
    pd.testing.assert_frame_equal(saved, here.trips)
    assert (tmp_path / "there" / "trips.parquet").is_dir()
    assert (tmp_path / "there" / "report.html").read_bytes() == (
        tmp_path / "here" / "report.html"
    ).read_bytes()
    here.save(tmp_path / "there")
    assert contents(tmp_path / "there") == contents(tmp_path / "here")


def test_routines_and_the_expected_figures(client):
    here, _ = assert_same(client, rank_and_home(), 160)
    assert here.summary["routines"] == 1


def test_every_constraint_at_once(client):
    case = Case(1)
    assert_same(client, case.trips, 100, **together(case))


def test_zones(client):
    assert_same(client, TRIPS, 300, zones=ZONES, stations=3)


def test_siting_on_streets_with_every_rule(client):
    layers = {
        name: SAMPLE.with_name(f"synthetic-{name}.geojson") for name in ("streets", "districts")
    }
    stands = SAMPLE.with_name("synthetic-stands.csv")
    options = {"stations": 3, "existing": stands, "spacing_m": 200, "max_repeats": 1, **FIXED}
    here, there = assert_same(client, SAMPLE, 50_000, end="2026-03-03", **layers, **options)
    pd.testing.assert_frame_equal(there.districts, here.districts)


@pytest.mark.parametrize(
    "origin",
    [(-16.8, 180), (40.75, -73.99), (90, 0)],
)
def test_hotspots_over_tile_edges_corners_and_longitude_180(client, tmp_path, origin):
    angle = np.linspace(0, 2 * np.pi, 700)
    ring = 900 * np.column_stack([np.cos(angle), np.sin(angle)])
    xy = np.vstack([town(6, 1200) - 750, ring, blobs((0, 0, 600), spread_m=40)])
    trips = frame(np.vstack([xy, xy[::3]]), origin).sample(frac=1, random_state=0)
    trips.to_parquet(tmp_path / "a.parquet", row_group_size=700)
    here, _ = assert_same(client, tmp_path / "a.parquet", 400, eps_m=30, min_samples=7)
    assert here.hotspots["span_m"].max() > 1790


def test_tiny_dirty_files_and_dataframes(client):
    assert_same(
        client,
        [CASES / "bad-gps.csv", CASES / "header-only.csv", CASES / "workbook.xlsx"],
        50,
        **FIXED,
    )
    assert_same(client, pd.read_csv(CASES / "same-spot.csv"), 4, site="pickup", **FIXED)


@real_data
@pytest.mark.parametrize(
    ("source", "eps_m", "min_samples"), [(DAY, 30, 100), (REAL / "buenos-aires-2017.csv", 150, 40)]
)
def test_real_files(client, source, eps_m, min_samples):
    assert_same(client, source, 100_000, eps_m=eps_m, min_samples=min_samples)


def test_a_worker_killed_mid_run_changes_nothing(client):
    victims = list(client.run(os.getpid).values())[:1]

    def kill_once(step, share):
        if step == "Measuring hotspots" and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    assert_same(client, SAMPLE, 8000, kill_once, **FIXED)
    assert not victims
    client.wait_for_workers(2)


def test_a_local_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    listening = {c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"}
    assert listening == {"127.0.0.1"}


def test_faults_are_named_and_leave_an_earlier_plan_whole(client, tmp_path, monkeypatch):
    geodbscan.plan(CASES / "clean.csv", **FIXED).save(tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr(cluster, "_CONNECT_S", 1)
    with socket.socket() as closed, (CASES / "clean.csv").open() as file:
        closed.bind(("127.0.0.1", 0))
        nowhere, address = f"tcp://127.0.0.1:{closed.getsockname()[1]}", client.scheduler.address
        for arguments, message in (
            ([CASES / "clean.csv", "--scheduler", nowhere], "Cannot reach"),
            (
                [CASES / "clean.csv", "--scheduler", nowhere, "--method", "hdbscan"],
                "--method hdbscan",
            ),
            ([f"/dev/fd/{file.fileno()}", "--scheduler", address], "cannot see"),
            ([CASES / "columns-swapped.csv", "--scheduler", address], "swapped"),
        ):
            done = run("plan", *arguments, "--out", tmp_path)
            assert (done.exit_code, message in done.stderr) == (2, True), done.stderr
    assert contents(tmp_path) == before
    with pytest.raises(InputError, match='eps_m="knee"'):
        geodbscan.plan(SAMPLE, eps_m="knee", client=client)


def test_local_workers_leave_ctrl_c_to_the_command(client):
    assert set(client.run(signal.getsignal, signal.SIGINT).values()) == {signal.SIG_IGN}


def test_the_command_starts_a_local_cluster(tmp_path):
    options = ["--eps", "50", "--min-samples", "10", "--scheduler", "local", "--jobs", "1"]
    command = [
        sys.executable,
        "-m",
        "geodbscan",
        "plan",
        CASES / "clean.csv",
        *options,
        "--out",
        tmp_path,
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("3 stations")
    assert "Traceback" not in done.stderr


def test_a_plan_is_edited_scored_saved_and_opened_on_the_cluster(client, tmp_path):
    streets = SAMPLE.with_name("synthetic-streets.geojson")
    plans = assert_same(
        client, SAMPLE, 8000, end="2026-03-03", stations=3, streets=streets, **FIXED
    )
    plans[1].save(tmp_path)
    opened = [geodbscan.open_plan(tmp_path, client=own) for own in (None, client)]
    edits = {"drop": [1], "move": {2: (38.4952, -40.0141)}}
    here, *others = (plan.edit(**edits) for plan in (*plans, *opened))
    for other in others:
        assert other.summary == here.summary
        trips = other.trips.compute() if hasattr(other.trips, "compute") else other.trips
        pd.testing.assert_frame_equal(trips, here.trips)
    assert others[0].score(SAMPLE).summary == here.score(SAMPLE).summary
    assert_same(client, SAMPLE, 50_000, end="2026-03-02", base=tmp_path, stations=1, **edits)


def test_partitions_json_lines_and_a_late_doubt_about_the_encoding(client, tmp_path):
    trips = frame(town(1), note="plain")
    for fleet in ("a", "b", "c"):
        (tmp_path / f"fleet={fleet}").mkdir()
    trips.to_parquet(tmp_path / "fleet=a" / "a.parquet")
    others = frame(town(2), note="plain")
    others.to_json(tmp_path / "fleet=b" / "b.jsonl", orient="records", lines=True)
    late = pd.concat([trips.assign(note="x" * 12_000), trips[:1].assign(note="Café")])
    late.to_csv(tmp_path / "fleet=c" / "c.csv", encoding="cp1252")
    here, _ = assert_same(client, tmp_path, 150, keep="fleet", where={"fleet": ["a", "b"]}, **FIXED)
    assert here.summary["trips"] == 800
    assert any("--encoding" in warning for warning in here.summary["warnings"])
