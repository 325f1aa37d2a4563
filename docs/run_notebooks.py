"""Run the notebooks and save their results in them, with small pictures."""

import base64
import io
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from PIL import Image

FOLDER = Path(__file__).parents[1] / "notebooks"
#: As wide as a notebook shows a picture, and as many colours as a chart or a map needs.
_WIDTH_PX, _COLOURS = 900, 64


def _small(png: str) -> str:
    picture, file = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB"), io.BytesIO()
    picture.thumbnail((_WIDTH_PX, picture.height))
    picture.quantize(_COLOURS, Image.Quantize.FASTOCTREE).save(file, "png", optimize=True)
    return base64.b64encode(file.getvalue()).decode()


def _is_compile_notice(output: Any) -> bool:
    return bool(output.get("text", "").startswith("Compiling for this machine"))


def run(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    metadata = notebook.metadata.copy()
    resources = {"metadata": {"path": FOLDER}}
    NotebookClient(notebook, resources=resources, record_timing=False).execute()
    for cell in notebook.cells:
        if "outputs" in cell:  # That this run had to compile is no result.
            cell.outputs = [one for one in cell.outputs if not _is_compile_notice(one)]
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        if "image/png" in output.get("data", ()):
            output.data["image/png"] = _small(output.data["image/png"])
    notebook.metadata = metadata
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for notebook_path in sorted(FOLDER.glob("*.ipynb")):
        run(notebook_path)
