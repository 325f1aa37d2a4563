"""The silhouettes of `tune` and `compare`, against the definition on great-circle distances."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.cluster import DBSCAN

import geodbscan
from tests.builders import blobs, frame, metres

GROUPS = (0, 0, 120), (250, 0, 70), (0, 500, 40), (900, 700, 15)
STRAYS = [(-900, 0), (300, -1100), (1900, 900)]
SETTING = {"eps_m": 60, "min_samples": 10}
_DISTINCT = frame(np.vstack([blobs(*GROUPS), STRAYS]))
#: So few that the sample is all of them. Some share a position, and each of those must count.
TRIPS = pd.concat([_DISTINCT, _DISTINCT[:200:5]], ignore_index=True)
APART_M = metres(TRIPS, TRIPS)


def silhouette(labels):
    """The mean of (b - a) / max(a, b) over the trips in a cluster, or NaN without two clusters.

    For one trip, a is the mean distance to the rest of its cluster, and b the least mean distance
    to another cluster. A trip that is a cluster by itself scores 0.
    """
    clusters = set(labels) - {-1}
    if len(clusters) < 2:
        return np.nan
    scores = []
    for row_m, own in zip(APART_M[labels >= 0], labels[labels >= 0], strict=True):
        if others := (labels == own).sum() - 1:
            a = row_m[labels == own].sum() / others
            b = min(row_m[labels == other].mean() for other in clusters - {own})
            scores.append((b - a) / max(a, b))
        else:
            scores.append(0)
    return np.mean(scores)


def dbscan_labels(eps_m, min_samples):
    """scikit-learn's clusters, with each border trip in that of its nearest core trip."""
    model = DBSCAN(eps=eps_m, min_samples=min_samples, metric="precomputed").fit(APART_M)
    cores, labels = model.core_sample_indices_, model.labels_
    if not len(cores):
        return labels
    return np.where(labels >= 0, labels[cores[APART_M[:, cores].argmin(axis=1)]], -1)


def test_every_silhouette_of_the_sweep_is_that_of_its_own_setting():
    sweep = geodbscan.tune(TRIPS, **SETTING).sweep
    expected = [silhouette(dbscan_labels(row.eps_m, row.min_samples)) for row in sweep.itertuples()]
    np.testing.assert_allclose(sweep["silhouette"], expected, atol=1e-6)
    assert sweep["silhouette"].round(3).nunique() > 3
    assert {0, 1} <= set(sweep.loc[sweep["silhouette"].isna(), "hotspots"])


@pytest.fixture(scope="module")
def compared():
    return geodbscan.compare(TRIPS, **SETTING).table.set_index("method")["silhouette"]


def test_compare_leaves_outliers_out_of_the_silhouette_of_dbscan(compared):
    labels = dbscan_labels(**SETTING)
    assert (labels == -1).sum() == len(STRAYS)
    assert compared["DBSCAN"] == pytest.approx(silhouette(labels), abs=1e-6)


def test_compare_groups_every_trip_by_its_nearest_sited_station(compared):
    stations = geodbscan.plan(TRIPS, stations=len(GROUPS), **SETTING).stations
    labels = metres(TRIPS, stations).argmin(axis=1)
    assert compared["sited for access"] == pytest.approx(silhouette(labels), abs=1e-6)


@pytest.mark.parametrize("linkage", ["Ward", "average"])
def test_compare_takes_the_clusters_of_a_hierarchical_method(compared, linkage):
    merges = hierarchy.linkage(squareform(APART_M, checks=False), linkage.lower())
    labels = hierarchy.fcluster(merges, len(GROUPS), "maxclust")
    assert compared[f"hierarchical ({linkage})"] == pytest.approx(silhouette(labels), abs=1e-6)
