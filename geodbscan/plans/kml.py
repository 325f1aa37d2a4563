"""Write stations as KML, which the map apps of phones open."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import pandas as pd

#: XML 1.0 cannot hold these, even escaped.
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_kml(stations: pd.DataFrame, credits: list[str], path: Path) -> None:
    """A pin for each station, with its number and name, in folders of new and existing ones."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    if credits:
        SubElement(document, "description").text = " ".join(credits)
    for existing, own in stations.groupby("existing"):
        folder = SubElement(document, "Folder")
        SubElement(folder, "name").text = "Existing stands" if existing else "New stations"
        for number, name, lat, lon in own[["station", "name", "lat", "lon"]].itertuples(
            index=False
        ):
            pin = SubElement(folder, "Placemark")
            SubElement(pin, "name").text = _CONTROLS.sub("", f"{number}. {name}".strip())
            SubElement(SubElement(pin, "Point"), "coordinates").text = f"{lon:.7f},{lat:.7f}"
    path.write_bytes(tostring(root, "utf-8", xml_declaration=True))
