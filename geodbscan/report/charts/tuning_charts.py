"""The charts of `tune` and `compare`."""

import numpy as np
import pandas as pd
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from geodbscan._core.sphere import Points
from geodbscan._core.units import counted, distance_text
from geodbscan.hotspots.sweep import SILHOUETTE_TRIPS
from geodbscan.plans.results import TuningData
from geodbscan.report import privacy, style
from geodbscan.report.charts.figures import Chart, new_chart
from geodbscan.report.maps import framing
from geodbscan.report.maps.still.marks import Marks, add_marks
from geodbscan.report.maps.still.scene import Scene
from geodbscan.validation.other_methods import MethodComparison

#: The side of a method's map, in the map's units, and the look of a station on it.
_MAP_SIZE, _STATION = 330, style.MarkStyle("Station", style.INK, "#fff")
#: For each column of the sweep that gets a chart: its title, number format and caption.
_MEASURES = {
    "access": ("Access", "{:.2f}", "What the choice seeks."),
    "served_share": ("Served share", "{:.0%}", "Trips within a straight walk of a station."),
    "hotspots": ("Hotspots", "{:.0f}", "Those that earn it get a station."),
    "outlier_share": ("Outlier share", "{:.0%}", "Trips in no hotspot. They can still be served."),
    "largest_share": (
        "Largest hotspot's share",
        "{:.0%}",
        "High where hotspots have run together.",
    ),
    "silhouette": (
        "Silhouette",
        "{:.2f}",
        f"Of {SILHOUETTE_TRIPS:,} sampled trips. It rewards separation, not short walks.",
    ),
}


def knee_chart(tuning: TuningData) -> Chart:
    """The k-distance curve, with lines at its knee and at the chosen eps."""
    k, distances_m, knee_m = tuning.k_distances
    figure, axes = new_chart(6.2, 4.0)
    shares = np.linspace(0, 1, len(distances_m) + 1)[1:]
    axes.plot(shares, np.maximum(distances_m, 1), color=style.BLUE, linewidth=2)
    for label, value_m, colour, line in (
        ("Knee", knee_m, style.ORANGE, "--"),
        ("Chosen eps", tuning.summary["eps_m"], style.INK, ":"),
    ):
        if value_m:
            axes.axhline(value_m, color=colour, ls=line, label=f"{label}: {distance_text(value_m)}")
    axes.set(
        yscale="log", xlabel="Share of trips", ylabel=f"Distance that takes in {k:,} trips (m)"
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.grid(axis="y")
    axes.legend(loc="upper left")
    caption = "The knee is found on a plain scale, and drawn here on a logarithmic one."
    return Chart("The k-distance curve", caption, figure)


def sweep_charts(sweep: pd.DataFrame) -> list[Chart]:
    """A heat map of eps by min_samples for each measure in the table of sweep.csv.

    The chosen setting is framed. A value is in brackets where its setting is `capped`, which means
    that it gives more hotspots than may get a station.
    """

    def grid(name: str) -> pd.DataFrame:
        """One column of the sweep, with a row for each min_samples and a column for each eps."""
        return sweep.pivot(index="min_samples", columns="eps_m", values=name)

    charts = []
    is_capped = grid("capped").to_numpy(bool)
    row, column = np.argwhere(grid("chosen").to_numpy())[0]
    for name, (title, pattern, caption) in _MEASURES.items():
        table = grid(name)
        values = table.to_numpy(float)
        shade = np.log1p(values) if name == "hotspots" else np.maximum(values, 0)
        shade = np.nan_to_num(shade) / max(np.nan_to_num(shade).max(), 1e-9)
        figure, axes = new_chart(6.2, 4.0)
        axes.pcolormesh(shade, cmap="Blues", vmin=0, vmax=1.15)
        for (i, j), value in np.ndenumerate(values):
            if np.isnan(value):
                continue
            text = f"({pattern.format(value)})" if is_capped[i, j] else pattern.format(value)
            colour = "white" if shade[i, j] > 0.7 else style.INK
            axes.text(j + 0.5, i + 0.5, text, ha="center", va="center", size=7.5, color=colour)
        frame = Rectangle((column, row), 1, 1, fill=False, ec=style.ORANGE, lw=2.5, clip_on=False)
        axes.add_patch(frame)
        axes.set_xticks(np.arange(table.shape[1]) + 0.5, [f"{eps:g}" for eps in table.columns])
        axes.set_yticks(np.arange(len(table)) + 0.5, [f"{size:,}" for size in table.index])
        axes.set(xlabel="eps (m)", ylabel="min_samples")
        charts.append(Chart(title, caption, figure))
    return charts


def method_maps(compared: MethodComparison, walk_m: float) -> list[Chart]:
    """A small map for each method: its stations, over sampled trips coloured by cluster."""
    probe = Points(*np.round(compared.probe, privacy.DECIMALS))
    trips = np.ones(probe.size, np.int64)
    view = framing.first_view(probe, trips, walk_m)
    palette = [style.GREY, *style.DISTINCT_COLOURS]  # Outliers take the first, and lie beneath.
    charts = []
    for row, attempt in zip(compared.table.itertuples(), compared.attempts, strict=True):
        # Not every cluster has a station, so its first trip stands in when colours are chosen.
        labels, first, cluster = np.unique(attempt.labels, return_index=True, return_inverse=True)
        colour = np.where(labels < 0, 0, 1 + style.distinct_colours(probe.take(first)))
        scene = Scene(view, _MAP_SIZE, _MAP_SIZE)
        scene.add_dots(probe, trips, colour[cluster], palette)
        scene.add_scale()
        add_marks(scene, [Marks(_STATION, attempt.stations)])
        caption = f"{counted(row.stations, 'station')}, access {row.access:.3f}."
        charts.append(Chart(row.method, caption, scene.figure()))
    return charts
