"""What all our folium plugins share: their scripts, and how each is written into a page."""

from functools import cache
from typing import Any

from branca.element import Element, MacroElement
from folium.template import Template

from geodbscan.report import templates
from geodbscan.report.maps.live.packing import packed

#: The scripts of every map, in assets/scripts. Their functions share one scope.
MAP_SCRIPTS = (
    "elements.js",
    "map/packing.js",
    "map/state.js",
    "map/painting.js",
    "map/dots.js",
    "map/features.js",
    "map/marks.js",
    "map/callouts.js",
    "map/choosing.js",
    "map/details.js",
    "map/key.js",
    "map/panel.js",
    "map/hours.js",
    "map/week.js",
    "map/basemap.js",
)
#: Those with which a page's reader tries a change.
_TRIAL_SCRIPTS = [
    f"trial/{name}.js" for name in ("figures", "files", "changes", "status", "editing")
]
#: The functions of those scripts that make each plugin's object in the browser.
_MAKERS = "basemap, dotCanvas, dotLayer, featureLayer, hourSlider, panel, trial, weekPlayer"


class Verbatim(Element):
    """Text that goes into a page as it is. folium takes any other element's as a template."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.text = text

    def render(self, **kwargs: Any) -> str:
        return self.text


@cache
def _library() -> str:
    code = templates.script(*MAP_SCRIPTS, *_TRIAL_SCRIPTS)
    return f"window.geodbscan ??= (() => {{\n{code}\nreturn {{ {_MAKERS} }};\n}})();"


class Plugin(MacroElement):
    """A part of a map that one of our scripts makes from packed data.

    It works on any folium map, and brings its scripts and styles once to each page.
    """

    #: The function in the browser that is given the map and the packed data.
    maker: str
    _template = Template(
        """
        {% macro script(this, kwargs) %}
        var {{ this.get_name() }} = geodbscan.{{ this.maker }}(
            {{ this.map_name() }}, "{{ this.payload() }}"
        ){% if this.show %}.addTo({{ this.map_name() }}){% endif %};
        {% endmacro %}
        """
    )

    def contents(self) -> Any:
        """What the script needs. It is asked for at each rendering, so that restyling shows."""
        raise NotImplementedError

    def payload(self) -> str:
        return packed(self.contents())

    def map_name(self) -> str:
        assert self._parent, "a plugin is rendered as part of a map"
        return self._parent.get_name()

    def take_id(self, name: str) -> None:
        """Take this in place of folium's random id, with which no page would repeat."""
        self._id = name

    def render(self, **kwargs: Any) -> None:  # type: ignore[override]
        page: Any = self.get_root()
        style = templates.asset("still.css") + templates.asset("map.css")
        page.header.add_child(Verbatim(f"<style>{style}</style>"), name="geodbscan_style")
        page.script.add_child(Verbatim(_library()), name="geodbscan_script")
        self.write(**kwargs)

    def write(self, **kwargs: Any) -> None:
        """Write the template into the page.

        folium's own layers stay on the map once they have been rendered, whatever `show` says
        later. So the template adds this one, and their way of rendering is passed over.
        """
        MacroElement.render(self, **kwargs)
