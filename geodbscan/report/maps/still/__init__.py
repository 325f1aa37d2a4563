"""The still map: for print, for a page with no network, for `plot()` and for the site sheets."""
