"""The scikit-learn face of the clustering."""

import math
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import Points
from geodbscan._core.workers import Workers, thread_count
from geodbscan.errors import InputError
from geodbscan.hotspots.dbscan.exact import by_row, label_tree
from geodbscan.hotspots.dbscan.fitted import cluster_centres, label_points, without_rows
from geodbscan.hotspots.dbscan.given_points import read_points, shapes_of
from geodbscan.hotspots.dbscan.given_times import read_times, split_off_times
from geodbscan.hotspots.dbscan.space_time import space_time_dbscan
from geodbscan.hotspots.dbscan.tree import build_tree
from geodbscan.inputs.arrow_streams import from_arrow_stream

#: What a fit leaves on an estimator.
_FITTED = (
    "labels_",
    "core_sample_indices_",
    "cluster_centers_",
    "_clusters",
    "n_features_in_",
    "feature_names_in_",
)
_RADIANS = "X seems to be in radians, and it must be degrees. Convert it with np.degrees."


class _Estimator(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """What the estimators share: their parameters for space, and the checks before a fit."""

    eps_m: float
    min_samples: int
    n_jobs: int | None
    near_zero: bool
    labels_: Ints
    core_sample_indices_: Ints

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def fit_predict(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Ints:
        """Cluster the rows of `X` and return their labels. The arguments are those of `fit`.

        Returns
        -------
        array of shape (n_samples,)
            Each row's cluster, from 0. Outliers are -1.

        Examples
        --------
        A row that stands for five trips is a cluster by itself:

        >>> from geodbscan import GeoDBSCAN
        >>> X = [[40.75, -73.99], [40.76, -73.99]]
        >>> GeoDBSCAN(eps_m=50, min_samples=5).fit_predict(X, sample_weight=[5, 1]).tolist()
        [0, -1]
        """
        self.fit(X, sample_weight=sample_weight)
        return self.labels_

    def _start_fit(self) -> Workers:
        """Forget any earlier fit, check the shared parameters, and return the threads to use."""
        for result in _FITTED:
            self.__dict__.pop(result, None)
        if not isinstance(self.eps_m, Real) or not 0 < float(self.eps_m) < math.inf:
            raise InputError(f"eps_m must be a number of metres above 0, not {self.eps_m!r}.")
        if not isinstance(self.min_samples, Integral) or int(self.min_samples) < 1:
            raise InputError(f"min_samples must be a whole number from 1, not {self.min_samples}.")
        return Workers(thread_count(self.n_jobs))

    def _points(self, X: Any, workers: Workers) -> Points:
        """The positions to fit. Raises InputError for any that is not one in degrees."""
        points, may_be_radians = read_points(X, workers)
        if may_be_radians and not self.near_zero:
            raise InputError(
                f"{_RADIANS} If these are degrees, at sea near latitude 0 and longitude 0, set "
                "near_zero=True."
            )
        return points

    def _note_columns(self, X: Any) -> None:
        """Set scikit-learn's `n_features_in_` and `feature_names_in_`, unless `X` has shapes."""
        if shapes_of(X) is None:
            validate_data(self, X, skip_check_array=True)


class GeoDBSCAN(_Estimator):
    """Exact DBSCAN by great-circle distance, on rows of latitude and longitude in degrees.

    A border point joins its nearest core point and clusters are numbered by position, so the
    order of the rows never matters. Fitting takes under 64 bytes a point, whatever `eps_m` is.
    The estimator keeps about 40 of them, for `predict` and `cluster_centers_`.

    Parameters
    ----------
    eps_m : float
        The radius of a neighbourhood in metres, inclusive.
    min_samples : int
        The weight that a core point has within `eps_m`, counting its own.
    n_jobs : int or None
        Threads to use. None or -1 is every core.
    near_zero : bool
        Rows that all lie within pi/2 of latitude 0 and pi of longitude 0 are refused, since they
        are nearly always radians. Set this if they are degrees, in the Gulf of Guinea.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Each row's cluster, from 0. Outliers are -1.
    core_sample_indices_ : array
        The rows that are core points, ascending.
    cluster_centers_ : array of shape (n_clusters, 2)
        The latitude and longitude of each cluster's centroid, by the weights of its rows.

    Examples
    --------
    Three pickups within 25 m of each other, and one a kilometre away:

    >>> from geodbscan import GeoDBSCAN
    >>> X = [[40.7500, -73.99], [40.7501, -73.99], [40.7502, -73.99], [40.7600, -73.99]]
    >>> model = GeoDBSCAN(eps_m=15, min_samples=3).fit(X)
    >>> model.labels_.tolist()
    [0, 0, 0, -1]

    Only the middle one has both others within 15 m:

    >>> model.core_sample_indices_.tolist()
    [1]
    """

    def __init__(
        self,
        eps_m: float = 100.0,
        min_samples: int = 5,
        *,
        n_jobs: int | None = None,
        near_zero: bool = False,
    ):
        self.eps_m = eps_m
        self.min_samples = min_samples
        self.n_jobs = n_jobs
        self.near_zero = near_zero

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : array-like of shape (n_samples, 2), GeoDataFrame or GeoSeries
            Latitude, then longitude, in degrees, or points in any CRS.
        y : ignored
            Accepted as scikit-learn's pipelines pass it.
        sample_weight : array-like of shape (n_samples,), optional
            How many trips each row stands for, 1 by default. May be a fraction, but not negative.

        Returns
        -------
        GeoDBSCAN
            This estimator, with `labels_` and `core_sample_indices_` set.

        Raises
        ------
        InputError
            If a parameter, a row or a weight is out of range, or the rows seem to be radians. The
            estimator is then not fitted, whatever it was before.

        Examples
        --------
        >>> from geodbscan import GeoDBSCAN
        >>> X = [[40.7500, -73.99], [40.7501, -73.99], [40.7600, -73.99]]
        >>> GeoDBSCAN(eps_m=50, min_samples=2).fit(X).labels_.tolist()
        [0, 0, -1]
        """
        workers = self._start_fit()
        X = from_arrow_stream(X, "X")
        points = self._points(X, workers)
        weights, unit = _whole_weights(sample_weight, points.size)
        self._note_columns(X)
        needed = int(self.min_samples) * unit
        with workers.pooled() as pooled:
            tree = build_tree(points, weights, pooled)
            clusters = label_tree(tree, float(self.eps_m), needed, pooled)
            labels, core = by_row(clusters, pooled)
        # The tree has its own copy of the points, so keeping it costs no time.
        self._clusters = without_rows(clusters)
        del tree, clusters  # Their rows would add to the peak of memory.
        self.core_sample_indices_ = np.flatnonzero(core)
        self.labels_ = labels.astype(np.intp)
        return self

    def predict(self, X: ArrayLike) -> Ints:
        """Give each row the cluster of the nearest core point within `eps_m`.

        Parameters
        ----------
        X : array-like of shape (n_samples, 2), GeoDataFrame or GeoSeries
            As for `fit`, though it need not have the same form or CRS.

        Returns
        -------
        array of shape (n_samples,)
            Each row's cluster, or -1 if no core is that near. The fitted rows get `labels_`.

        Raises
        ------
        InputError
            If a row is out of range, or the rows fall in a cluster only when read as radians.

        Examples
        --------
        >>> from geodbscan import GeoDBSCAN
        >>> model = GeoDBSCAN(eps_m=50, min_samples=2).fit([[40.7500, -73.99], [40.7501, -73.99]])
        >>> model.predict([[40.7504, -73.99], [40.7510, -73.99]]).tolist()
        [0, -1]
        """
        check_is_fitted(self)
        workers = Workers(thread_count(self.n_jobs))
        points, may_be_radians = read_points(from_arrow_stream(X, "X"), workers)
        labels = label_points(self._clusters, points, workers)
        # A few rows near 0,0 are as likely to be missing GPS fixes, so the clusters decide.
        if may_be_radians and not self.near_zero and labels.max() < 0:
            as_radians = Points(np.degrees(points.lat), np.degrees(points.lon))
            if label_points(self._clusters, as_radians, workers).max() >= 0:
                raise InputError(_RADIANS)
        return labels

    @cached_property
    def cluster_centers_(self) -> Floats:
        """The latitude and longitude of each cluster's centroid. It is worked out on first use."""
        check_is_fitted(self)
        return np.column_stack(cluster_centres(self._clusters))


class SpaceTimeDBSCAN(_Estimator):
    """Exact DBSCAN in space and time, on rows of latitude, longitude and time.

    Two rows are neighbours if they are within `eps_m` by great-circle distance and within `eps_s`
    in time. A border point joins the nearest on the ground of its neighbouring cores. Of several at
    one position it joins the nearest in time, and then the earlier. Clusters are numbered by the
    time of their first core. So the order of the rows never matters. Memory is in proportion to
    the rows, whatever the limits are.

    Parameters
    ----------
    eps_m : float
        The radius of a neighbourhood in metres, inclusive.
    eps_s : float
        How far it reaches before and after, in seconds, inclusive. It may be 0 or infinite.
    min_samples : int
        The weight that a core point has within both limits, counting its own.
    n_jobs, near_zero
        As for `GeoDBSCAN`.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Each row's cluster, from 0. Outliers are -1.
    core_sample_indices_ : array
        The rows that are core points, ascending.

    Examples
    --------
    One corner is busy in the morning and again in the evening:

    >>> import pandas as pd
    >>> from geodbscan import SpaceTimeDBSCAN
    >>> clock = ["08:00", "08:10", "13:00", "18:00", "18:05"]
    >>> times = pd.to_datetime([f"2025-03-03 {time}" for time in clock])
    >>> X = pd.DataFrame({"lat": 40.75, "lon": -73.99, "time": times})
    >>> SpaceTimeDBSCAN(eps_m=50, eps_s=600, min_samples=2).fit_predict(X).tolist()
    [0, 0, -1, 1, 1]
    """

    def __init__(
        self,
        eps_m: float = 100.0,
        eps_s: float = 600.0,
        min_samples: int = 5,
        *,
        n_jobs: int | None = None,
        near_zero: bool = False,
    ):
        self.eps_m = eps_m
        self.eps_s = eps_s
        self.min_samples = min_samples
        self.n_jobs = n_jobs
        self.near_zero = near_zero

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : array-like of shape (n_samples, 3), or GeoDataFrame
            Latitude and longitude in degrees, then the time as seconds or as a datetime. A
            GeoDataFrame has points in any CRS, and one column of times.
        y, sample_weight
            As for `GeoDBSCAN.fit`.

        Returns
        -------
        SpaceTimeDBSCAN
            This estimator, with `labels_` and `core_sample_indices_` set.

        Raises
        ------
        InputError
            As `GeoDBSCAN.fit` does, and if a time is missing or is not one.

        Examples
        --------
        >>> from geodbscan import SpaceTimeDBSCAN
        >>> X = [[40.75, -73.99, 0], [40.75, -73.99, 60], [40.75, -73.99, 121]]
        >>> SpaceTimeDBSCAN(eps_m=50, eps_s=60, min_samples=2).fit(X).labels_.tolist()
        [0, 0, -1]
        """
        workers = self._start_fit()
        # numpy counts its durations among the whole numbers, whatever their unit.
        is_number = isinstance(self.eps_s, Real) and not isinstance(
            self.eps_s, np.timedelta64 | bool
        )
        if not is_number or not self.eps_s >= 0:
            raise InputError(f"eps_s must be a number of seconds from 0, not {self.eps_s!r}.")
        X = from_arrow_stream(X, "X")
        positions, time_column = split_off_times(X)
        points = self._points(positions, workers)
        times, eps_time = read_times(time_column, self.eps_s)
        weights, unit = _whole_weights(sample_weight, points.size)
        self._note_columns(X)
        needed = int(self.min_samples) * unit
        labels, core = space_time_dbscan(
            points, times, weights, float(self.eps_m), eps_time, needed, workers
        )
        self.core_sample_indices_ = np.flatnonzero(core)
        self.labels_ = labels.astype(np.intp)
        return self


def _whole_weights(sample_weight: ArrayLike | None, count: int) -> tuple[Ints | None, int]:
    """The weights scaled to whole numbers, and the number that a weight of 1 has become.

    Whole numbers sum exactly in any order. The scale is a power of two that keeps the total near
    2**61 at most, well inside an int64. Without weights, returns None and 1.
    """
    if sample_weight is None:
        return None, 1
    try:
        weights = np.broadcast_to(np.asarray(sample_weight, dtype=np.float64), count)
    except ValueError:
        raise InputError(f"sample_weight needs one number for each of {count} rows.") from None
    if not (weights.min() >= 0 and weights.sum() < 2**61):
        raise InputError("sample_weight must be finite and not negative.")
    _, total_bits = math.frexp(weights.sum())
    unit = 2 ** (61 - max(0, total_bits))
    return np.ceil(weights * unit).astype(np.int64), unit
