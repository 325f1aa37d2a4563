import nbformat
import pytest
from nbclient import NotebookClient

from tests.builders import ROOT

EXPECTED = {
    "1-where-should-new-stands-go": ["swapped", "3 stations can", "by Opera House", "image/png"],
    "2-what-does-an-objection-cost": ['fewer trips than plan A ("twelve")', "1 moved", "replaced"],
    "3-which-eps-finds-useful-hotspots": ["Agreement on core trips: 1.0", "much wider"],
    "4-how-do-hotspots-change-through-time": [
        "nightlife",
        "rising",
        "2026-04-17",
        "By Arena",
        "weekend nights",
        "image/png",
    ],
    "5-where-do-pickups-cluster-at-night": ["clusters hold", "image/png", "folium-map"],
}


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda p: p.stem)
def test_notebook_runs_on_the_sample(path, tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    (tmp_path / "notebooks").mkdir()
    notebook = nbformat.read(path, as_version=4)
    assert _missing(notebook, path) == []  # A reader sees the results without running it.
    assert path.stat().st_size < 300_000
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path / "notebooks"}}).execute()
    assert _missing(notebook, path) == []


def _missing(notebook, path):
    outputs = str([cell.get("outputs") for cell in notebook.cells])
    return [text for text in EXPECTED[path.stem] if text not in outputs]
