"""Streets that were downloaded, as a plan holds them and passes them on."""

from dataclasses import dataclass, field

#: The value of --streets that asks for a download.
OSM = "osm"
#: The file in a plan's folder that keeps the download.
DOWNLOAD_FILE = "downloaded-streets.osm.pbf"


@dataclass(frozen=True)
class Downloaded:
    """A download of streets. It replaces `OSM` in a plan's settings, so that it is made once."""

    #: The contents of an .osm.pbf file.
    pbf: bytes = field(repr=False)
