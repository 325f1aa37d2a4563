"""Exact haversine DBSCAN on a ball tree, with or without time, and its scikit-learn estimators."""
