import json
from pathlib import Path

NOTEBOOK = Path(__file__).parents[1] / "examples" / "sweep.ipynb"


def test_the_notebook_sweeps_and_plots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for cell in json.loads(NOTEBOOK.read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    results = names["results"]
    assert list(results.jobs["status"]) == ["done"] * 12 and len(results.metrics) == 12 * 10 * 2
    assert "FadingSlope" in repr(results) and "<table" in results._repr_html_()
    assert names["figure"].get_figwidth() == 3.5 and (results.folder / "gain.pdf").stat().st_size > 1000
