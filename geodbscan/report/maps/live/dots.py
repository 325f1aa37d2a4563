"""A folium plugin that draws hundreds of thousands of trips on one canvas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from folium.map import Layer

from geodbscan.evaluation.overview import Dots
from geodbscan.report.maps.live.packing import steps
from geodbscan.report.maps.live.plugin import Plugin


class KeyLine(NamedTuple):
    """A line of the key: its words, and the colours of its sample.

    With `values`, it also counts the trips that have those in the colouring's column. A pair
    gives the lowest and the highest.
    """

    label: str
    colours: Sequence[str] = ()
    values: tuple[int, int] | None = None


@dataclass
class Colouring:
    """One choice of what a map's colours mean.

    Attributes
    ----------
    label, title
        Its name among the choices, and the heading of its key.
    key
        What its colours mean.
    column
        The field of `Dots` that sets each dot's colour, or "trips" to shade by density. With None,
        no dots are drawn, and the colours are those of shapes.
    colours
        One for each value of that column, from 0. For density they run from few trips to many.
    stressed
        The lowest and the highest of the values whose dots lie over all others, and are not faint.
    is_of_stations
        If not, the marks are tiny and have no labels, so as not to hide what it is about.
    """

    label: str
    title: str
    key: list[KeyLine]
    column: str | None = None
    colours: list[str] = field(default_factory=list)
    stressed: tuple[int, int] | None = None
    is_of_stations: bool = True


class DotCanvas(Plugin, Layer):
    """The trips of a map. It draws those that the map's `DotLayer`s ask for.

    One canvas holds them all, so that each pixel shows its busiest trips whichever layer has them.

    Parameters
    ----------
    dots, columns
        The trips, and those of their fields that layers and colourings go by.
    colourings
        By name. The map's panel chooses among them, and otherwise the first holds.
    middle_lon
        Dots are drawn on this longitude's side of longitude 180.
    """

    maker = "dotCanvas"

    def __init__(
        self,
        dots: Dots,
        columns: Sequence[str],
        colourings: Mapping[str, Colouring],
        middle_lon: float,
    ) -> None:
        super().__init__(name="Trips", overlay=True, control=False)
        self._name = "DotCanvas"
        self.dots, self.columns = dots, columns
        self.colourings, self.middle_lon = colourings, middle_lon

    def contents(self) -> dict[str, Any]:
        dots = self.dots
        return {
            "latStep": dots.lat_step,
            "lonStep": dots.lon_step,
            "middleLon": self.middle_lon,
            "row": steps(dots.row),
            "column": steps(dots.column),
            "trips": dots.trips,
            "columns": {name: steps(getattr(dots, name)) for name in self.columns},
            "colourings": {
                name: {"column": one.column, "colours": one.colours, "stressed": one.stressed}
                for name, one in self.colourings.items()
            },
        }


class DotLayer(Plugin, Layer):
    """Some of the trips of the map's `DotCanvas`.

    Parameters
    ----------
    name, show
        As for any folium layer.
    column, values
        It has the dots with one of these values in this field of `Dots`.
    color
        A CSS colour for all of them. With None they follow the map's colouring.
    """

    maker = "dotLayer"

    def __init__(
        self,
        name: str,
        column: str,
        values: Sequence[int],
        color: str | None = None,
        show: bool = True,
    ) -> None:
        super().__init__(name=name, overlay=True, show=show)
        self._name = "DotLayer"
        self.column, self.values, self.color = column, values, color

    def contents(self) -> dict[str, Any]:
        name, column, values = self.layer_name, self.column, self.values
        return {"name": name, "column": column, "values": values, "colour": self.color}
