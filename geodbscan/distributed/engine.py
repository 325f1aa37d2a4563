"""Run the pipeline with its parts on a cluster."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

import dask

from geodbscan._core.workers import Workers, slices
from geodbscan.distributed.cluster import check_workers
from geodbscan.distributed.demand import TiledDemand
from geodbscan.distributed.futures import result
from geodbscan.distributed.held import call
from geodbscan.distributed.parts import ClusterParts
from geodbscan.inputs.formats.typed_tables import FrameTable
from geodbscan.inputs.sources import reading
from geodbscan.inputs.table import BATCH_ROWS, Span
from geodbscan.study.engine import Engine
from geodbscan.trips.joining import join_raw
from geodbscan.trips.parsing import RawRows, ReadJob, parse

#: The rows in a part, unless Dask's geodbscan.part-rows gives the size of parts and tiles.
PART_ROWS = 1 << 19


def cluster_engine(client: Any, workers: Workers) -> Engine:
    """An engine whose parts are held by this Dask client's cluster."""
    part_rows = int(dask.config.get("geodbscan.part-rows", 0)) or None
    return Engine(
        workers,
        partial(_load, client, workers, part_rows or PART_ROWS),
        partial(TiledDemand.of, part_rows),
        lambda files: check_workers(client, list(map(os.path.abspath, files))),
        client,
    )


def _spans(job: ReadJob, part_rows: int) -> list[Span]:
    with reading(job.table.name):
        return job.table.spans(part_rows)


def _read(job: ReadJob, part: int, span: Span) -> RawRows | None:
    batches = [parse(job, part, pending) for pending in job.batches(span)]
    return join_raw(batches) if batches else None


def _has_rows(raw: RawRows | None) -> bool:
    return raw is not None and raw.points.size > 0


def _load(client: Any, workers: Workers, part_rows: int, jobs: list[ReadJob]) -> ClusterParts:
    """Have the workers read the tables, in parts of about `part_rows` rows."""
    workers = workers.doing("Reading")
    first = jobs[0].table
    if isinstance(first, FrameTable):
        pieces = [first.frame.iloc[s] for s in slices(len(first.frame), min(part_rows, BATCH_ROWS))]
        cut = [replace(jobs[0], table=replace(first, frame=piece)) for piece in pieces]
        tasks = [partial(_read, job, part, None) for part, job in enumerate(cut)]
    else:
        found = [client.submit(partial(_spans, job, part_rows), pure=False) for job in jobs]
        tasks = []
        for job, spans in zip(jobs, map(result, found), strict=True):
            job.table.learn_from(spans)
            tasks += [partial(_read, job, part, span) for part, span in enumerate(spans)]
    futures = client.map(partial(call, True), tasks, pure=False)
    parts = ClusterParts(client, workers).once_done(futures)
    return parts.only(
        [i for i, has_rows in enumerate(parts.each(_has_rows, "Reading")) if has_rows]
    )
