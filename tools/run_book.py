"""Run the given notebooks (default: front page, book and manual) and store their outputs."""

import base64
import sys
from io import BytesIO
from pathlib import Path

import nbformat
from folding import fold_for_jupyterlab
from kernels import own_sockets
from nbclient import NotebookClient
from PIL import Image
from traitlets.config import Config

NBS = Path(__file__).resolve().parents[1] / "nbs"


def smaller(png: str) -> str:
    """The picture with a palette, which is about a third of the size."""
    file = BytesIO()
    picture = Image.open(BytesIO(base64.b64decode(png))).convert("RGB")
    picture.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        file, "PNG", optimize=True
    )
    return min(png, base64.b64encode(file.getvalue()).decode(), key=len)


def run(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    where = {"metadata": {"path": path.parent}}
    config = Config(KernelManager=own_sockets())
    NotebookClient(
        notebook, record_timing=False, store_widget_state=False, resources=where, config=config
    ).execute()
    notebook.metadata.pop("language_info", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            # Progress bars depend on the machine, and a widget is dead without its kernel.
            cell.outputs = [out for out in cell.outputs if out.get("name") != "stderr"]
            for data in (out.data for out in cell.outputs if "data" in out):
                data.pop("application/vnd.jupyter.widget-view+json", None)
                if "image/png" in data:
                    data["image/png"] = smaller(data["image/png"])
    fold_for_jupyterlab(notebook)
    nbformat.write(notebook, path)
    print(f"{path}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    everything = [NBS / "index.ipynb", *NBS.glob("book/*.ipynb"), *NBS.glob("manual/*.ipynb")]
    for name in sys.argv[1:] or sorted(everything):
        run(Path(name))
