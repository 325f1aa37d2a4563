"""The one folium map that the report, the diff and the notebook show."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import folium
from folium.map import Layer

from geodbscan.errors import InputError
from geodbscan.report import templates
from geodbscan.report.maps.basemap import SCRIPTS, Basemap
from geodbscan.report.maps.live.dots import DotCanvas
from geodbscan.report.maps.live.panel import Panel
from geodbscan.report.maps.live.plugin import Plugin, Verbatim
from geodbscan.report.maps.still.scene import Still

#: folium loads this from its own repository's newest commit. Only turned icons need it.
_UNPINNED_STYLE = "awesome_rotate_css"


class Part(Plugin):
    """A part of a map that is no layer, and that a script makes from some fixed data."""

    def __init__(self, maker: str, data: Any) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._name, self.maker, self.data = maker, maker, data

    def contents(self) -> Any:
        return self.data


class MapParts(NamedTuple):
    """What a live map shows.

    Attributes
    ----------
    parts
        Its layers from the lowest up, and any other plugins.
    panel
        Its key and first view.
    """

    parts: Sequence[Plugin]
    panel: Panel

    def as_data(self) -> dict[str, Any]:
        """The same for `replaceParts` in replacing.js, which draws it on a map that is open."""
        parts = [
            {"maker": part.maker, "data": part.contents(), "show": getattr(part, "show", False)}
            for part in self.parts
        ]
        return {"parts": parts, "panel": self.panel.contents(), "view": list(self.panel.view)}


class LiveMap(folium.Map):
    """A folium map with a panel beside it, and a still map that stands in until it has loaded.

    Parameters
    ----------
    shown, basemap
        Its layers and its panel, and the tiles under them.
    still, description
        The still map, and what both show in a few words, for a screen reader.
    subject
        Text that differs between any two maps with different data. The map's id is made from it,
        so that a page repeats byte for byte, and two maps can share one.
    """

    default_css = [link for link in folium.Map.default_css if link[0] != _UNPINNED_STYLE]  # noqa: RUF012

    def __init__(
        self, shown: MapParts, basemap: Basemap, still: Still, description: str, subject: str
    ) -> None:
        parts, panel = shown
        lat, lon = panel.view.centre
        super().__init__([round(lat[0], 4), round(lon[0], 4)], tiles=None, zoom_snap=0.05)
        self.still, self.description = still, description
        self._id = _digest(subject, panel.color_by, basemap)
        for index, part in enumerate([panel, Part("basemap", basemap), *parts]):
            part.take_id(_digest(self._id, index))
            self.add_child(part)

    @property
    def layers(self) -> dict[str, Layer]:
        """The layers that can be switched on and off, by name."""
        children = self._children.values()
        return {one.layer_name: one for one in children if isinstance(one, Layer) and one.control}

    @property
    def canvas(self) -> DotCanvas | None:
        """The plugin that holds the trips of the layers of dots, if there are any."""
        return next((one for one in self._children.values() if isinstance(one, DotCanvas)), None)

    def remove(self, name: str) -> None:
        """Take the layer of this name off the map."""
        if name not in self.layers:
            raise InputError(f"The map has no layer {name!r}. It has {', '.join(self.layers)}.")
        key = self.layers[name].get_name()
        del self._children[key]
        # A map that has been shown before still has the layer's script.
        page: Any = self.get_root()
        page.script.add_child(Verbatim(), name=key)

    def render(self, **kwargs: Any) -> None:  # type: ignore[override]
        super().render(**kwargs)
        # Each of these takes the place of the part that folium has just written under that name.
        page: Any = self.get_root()
        page.html.add_child(Verbatim(self._frame()), name=self.get_name())
        for name, tag in (("leaflet", "script"), ("leaflet_css", "link")):
            link = templates.render("pinned.html", tag=tag, **SCRIPTS[name])
            page.header.add_child(Verbatim(link), name=name)

    def _frame(self) -> str:
        # In a figure of several maps this goes through Jinja, which must find no braces in it.
        return templates.render("map.html", map=self).replace("{", "&#123;")

    def page_parts(self) -> tuple[str, str]:
        """Its HTML and its script, for a page that has the styles and loads Leaflet itself."""
        self.render()
        page: Any = self.get_root()
        return page.html.render(), page.script.render()


def _digest(*values: Any) -> str:
    """As long as one of folium's own ids."""
    return hashlib.sha256(repr(values).encode(errors="replace")).hexdigest()[:32]
