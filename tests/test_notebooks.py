import nbformat
import pytest
from nbclient import NotebookClient

from tests.builders import ROOT

EXPECTED = {
    "1-planning-stations": ["swapped", "3 stations can", "25 stations can", "image/png"],
    "2-choosing-parameters": ["Agreement on core trips: 1.0", "much wider", "image/png"],
    "3-kinds-of-station": ["commuter", "nightlife", "airport", "image/png"],
}


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda p: p.stem)
def test_notebook_runs_on_the_sample(path, tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    (tmp_path / "notebooks").mkdir()
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path / "notebooks"}}).execute()
    outputs = str([cell.get("outputs") for cell in notebook.cells])
    assert [text for text in EXPECTED[path.stem] if text not in outputs] == []
