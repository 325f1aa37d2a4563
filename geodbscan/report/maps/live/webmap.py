"""A live map as a folium map, which behaves as folium's own do."""

from typing import Any

import folium
from branca.element import MacroElement
from jinja2 import Template

from geodbscan.report import templates
from geodbscan.report.maps.live.packing import LiveMap
from geodbscan.report.maps.still.scene import Still


class _PlanLayers(MacroElement):
    # The view is set at once, so that a later `fit_bounds` has the last word.
    _template = Template(
        """
        {% macro header(this, kwargs) %}<style>{{ this.style }}</style>{% endmacro %}
        {% macro html(this, kwargs) %}{{ this.still }}{% endmacro %}
        {% macro script(this, kwargs) %}
        (() => {
        {{ this.code }}
        showView({{ this._parent.get_name() }}, {{ this.live.view | list }});
        {{ this.live.draw }}({{ this._parent.get_name() }}, "{{ this.live.payload }}",
            { layerControl: () => {{ this.layer_control() }} });
        })();
        {% endmacro %}
        """
    )

    def __init__(self, live: LiveMap, still: Still) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._name, self._id, self.live = "PlanLayers", "plan", live
        self.style = templates.asset("still.css") + templates.asset("map.css")
        self.code = templates.script("elements.js", *live.scripts)
        # folium runs its output through Jinja again, which must find no braces in users' text.
        self.still = templates.render("stand-in.html", still=still).replace("{", "&#123;")

    def layer_control(self) -> str:
        """The name of the user's own control, which the plan's layers then join."""
        siblings: Any = self._parent._children.values() if self._parent else ()
        names = (one.get_name() for one in siblings if isinstance(one, folium.LayerControl))
        return next(names, "null")

    def _get_self_bounds(self) -> list[list[float | None]]:
        south, west, north, east = self.live.view
        return [[south, west], [north, east]]


def folium_map(live: LiveMap, still: Still) -> folium.Map:
    """The still map stands in wherever the live one cannot load."""
    centre = [round(float(axis[0]), 4) for axis in live.view.centre]
    result = folium.Map(
        centre, tiles=None, zoom_start=12, control_scale=True, prefer_canvas=True, font_size="13px",
        zoom_snap=0.25,
    )  # fmt: skip
    result._id = "plan"  # folium's own is random, and a map must repeat byte for byte.
    result.add_child(_PlanLayers(live, still))
    return result
