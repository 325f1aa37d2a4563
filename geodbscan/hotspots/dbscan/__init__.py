"""Exact haversine DBSCAN on a ball tree, and its scikit-learn estimator."""
