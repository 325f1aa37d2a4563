"""What lies beside a live map: its key, the chosen place's details, and the folded choices."""

from collections.abc import Mapping
from typing import Any

import folium
from folium.template import Template

from geodbscan.errors import InputError
from geodbscan.report import style
from geodbscan.report.maps.live.dots import Colouring
from geodbscan.report.maps.live.plugin import Plugin


class Panel(Plugin, folium.LayerControl):
    """The panel of a `LiveMap`. It also sets the first view, and lists all the map's layers.

    Parameters
    ----------
    view
        What the map opens on.
    colourings, color_by
        The choices of colour by name, and the one to start with.
    hint, note
        A sentence for where the details go while nothing is chosen, and one for the foot.
    credits_osm
        Whether the map rests on OpenStreetMap's streets.

    Raises
    ------
    InputError
        If `color_by` is none of the colourings.
    """

    # The view is set at once, so that a later `fit_bounds` has the last word. The layers are looked
    # up later, since a user's own may follow this in the page.
    _template = Template(
        """
        {% macro script(this, kwargs) %}
        var {{ this.get_name() }} = geodbscan.panel(
            {{ this.map_name() }}, "{{ this.payload() }}", {{ this.view | list | tojson }},
            () => [
            {%- for layers in (this.base_layers, this.overlays) %}
                { {% for name, layer in layers.items() %}{{ name | tojson }}: {{ layer }}, {% endfor %}},
            {%- endfor %}
            ],
        );
        {% endmacro %}
        """  # noqa: E501
    )

    def __init__(
        self,
        view: style.View,
        colourings: Mapping[str, Colouring],
        color_by: str,
        hint: str,
        note: str,
        credits_osm: bool = False,
    ) -> None:
        if not isinstance(color_by, str) or color_by not in colourings:
            choices = ", ".join(map(repr, colourings))
            raise InputError(f"For this map, color_by is one of {choices}, and not {color_by!r}.")
        super().__init__()
        self.view, self.colourings, self.color_by = view, colourings, color_by
        self.hint, self.note, self.credits_osm = hint, note, credits_osm

    def contents(self) -> dict[str, Any]:
        colourings = {
            name: {
                "label": one.label,
                "title": one.title,
                "column": one.column,
                "isOfStations": one.is_of_stations,
                "key": [line._asdict() for line in one.key],
            }
            for name, one in self.colourings.items()
        }
        return {
            "colourings": colourings,
            "colourBy": self.color_by,
            "hint": self.hint,
            "note": self.note,
            "creditsOsm": self.credits_osm,
        }

    def write(self, **kwargs: Any) -> None:
        folium.LayerControl.render(self, **kwargs)  # It lists the layers first.
