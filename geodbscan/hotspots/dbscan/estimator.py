"""The scikit-learn face of the clustering."""

import math
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import validate_data

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import Points
from geodbscan._core.workers import Workers, slices, thread_count
from geodbscan.errors import InputError
from geodbscan.hotspots.dbscan.exact import dbscan
from geodbscan.inputs.vocabulary import meaning

#: Rows whose range is checked at once: few enough to stay in the cache.
_CHECKED_AT_ONCE = 1 << 17


class GeoDBSCAN(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Exact DBSCAN by great-circle distance, on rows of latitude and longitude in degrees.

    A border point joins its nearest core point and clusters are numbered by position, so the
    order of the rows never matters. Fitting takes under 64 bytes a point, whatever `eps_m` is.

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

    labels_: Ints
    core_sample_indices_: Ints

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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : array-like of shape (n_samples, 2)
            Latitude, then longitude, in degrees.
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
        for result in ("labels_", "core_sample_indices_"):
            self.__dict__.pop(result, None)
        if not isinstance(self.eps_m, Real) or not 0 < float(self.eps_m) < math.inf:
            raise InputError(f"eps_m must be a number of metres above 0, not {self.eps_m!r}.")
        if not isinstance(self.min_samples, Integral) or int(self.min_samples) < 1:
            raise InputError(f"min_samples must be a whole number from 1, not {self.min_samples}.")
        workers = Workers(thread_count(self.n_jobs))
        points = self._points(X, workers)
        weights, unit = _whole_weights(sample_weight, points.size)
        clusters = dbscan(points, weights, float(self.eps_m), int(self.min_samples) * unit, workers)
        self.labels_ = clusters.labels.astype(np.intp)
        self.core_sample_indices_ = np.flatnonzero(clusters.core)
        return self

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
        return self.fit(X, sample_weight=sample_weight).labels_

    def _points(self, X: ArrayLike, workers: Workers) -> Points:
        """The rows of `X` as positions. Raises InputError for any that is not one in degrees."""
        try:
            degrees = validate_data(self, X, dtype=np.float64, ensure_all_finite=False)
        except ValueError as fault:
            raise InputError(f"X must be rows of latitude and longitude: {fault}") from None
        if degrees.shape[1] != 2:
            raise InputError(f"X needs 2 columns, latitude and longitude, not {degrees.shape[1]}.")
        names = getattr(self, "feature_names_in_", ("", ""))
        first, second = (set(meaning(name).kinds) for name in names)
        if first & {"lon", "x"} or second & {"lat", "y"}:
            raise InputError("X has longitude first. Pass latitude, then longitude.")
        lat, lon = degrees.T

        def farthest(rows: slice) -> tuple[float, float]:
            return np.abs(lat[rows]).max(), np.abs(lon[rows]).max()

        most_lat, most_lon = np.max(workers.map(farthest, slices(len(lat), _CHECKED_AT_ONCE)), 0)
        if not (most_lat <= 90 and most_lon <= 180):
            row = np.flatnonzero(~((np.abs(lat) <= 90) & (np.abs(lon) <= 180)))[0]
            raise InputError(
                f"Row {row} of X is ({lat[row]}, {lon[row]}), which is no latitude and longitude "
                "in degrees. Check the order, or clean the rows with geodbscan.read_trips."
            )
        if most_lat <= math.pi / 2 and most_lon <= math.pi and not self.near_zero:
            raise InputError(
                "X seems to be in radians, and GeoDBSCAN takes degrees. Pass np.degrees(X). If "
                "these are degrees, at sea near latitude 0 and longitude 0, set near_zero=True."
            )
        return Points(lat, lon)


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
