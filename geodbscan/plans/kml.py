"""Write stations as KML, which the map apps of phones open."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import pandas as pd

#: XML 1.0 cannot hold these, even escaped.
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_kml(stations: pd.DataFrame, credits: list[str], path: Path) -> None:
    """Write a pin for each station, in one folder for new stations and one for existing stands.

    Parameters
    ----------
    stations
        The station table. A pin is labelled with its number and name.
    credits
        The sources to acknowledge, which become the file's description.
    path
        The file.
    """
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    if credits:
        SubElement(document, "description").text = " ".join(credits)
    for existing, group in stations.groupby("existing"):
        folder = SubElement(document, "Folder")
        SubElement(folder, "name").text = "Existing stands" if existing else "New stations"
        for _, number, name, lat, lon in group[["station", "name", "lat", "lon"]].itertuples():
            pin = SubElement(folder, "Placemark")
            SubElement(pin, "name").text = _CONTROLS.sub("", f"{number}. {name}".strip())
            SubElement(SubElement(pin, "Point"), "coordinates").text = f"{lon:.7f},{lat:.7f}"
    path.write_bytes(tostring(root, "utf-8", xml_declaration=True))
