"""An ONNX model is never parted from the files that hold its weights."""

import pytest
from support.data import write
from support.models import arrays, write_model, write_onnx
from support.projects import one_cell, only_cell


@pytest.fixture(autouse=True)
def model(tmp_path):
    (tmp_path / "export").mkdir()
    write_model(tmp_path / "export", "external.onnx")
    write(tmp_path / "export/notes.txt", "x")


@pytest.mark.parametrize(
    "settings",
    [
        {"run": 'cp export/* "$OUT"', "outputs": ["*.onnx"]},
        {"run": 'cp export/*.onnx "$OUT"'},
        {"run": 'cp export/* "$OUT"; truncate -s -1 "$OUT/weights.data"'},
        {"run": 'cp export/* "$OUT"', "check": 'rm "$OUT/weights.data"'},
    ],
)
def test_a_cell_without_them_fails(tonnage, tmp_path, settings):
    one_cell(tmp_path, **settings)
    assert "'weights.data'" in only_cell(tonnage.json("run", code=1))["failure"]["message"]
    one_cell(tmp_path, 'cp export/* "$OUT"', outputs=["*.onnx", "*.data"])
    tonnage("run")


@pytest.mark.parametrize("command", [["pull"], ["share"], ["share", "--zip"]])
@pytest.mark.parametrize("as_links", [False, True])
def test_a_filter_that_drops_them_is_refused(tonnage, tmp_path, command, as_links):
    if as_links:
        for number, name in enumerate(["external.onnx", "weights.data"]):
            (tmp_path / "export" / name).rename(tmp_path / f"export/blob{number}")
            (tmp_path / "export" / name).symlink_to(f"blob{number}")
    tonnage("push", "m", "export")
    assert "add --only weights.data" in tonnage(*command, "m", "out", "--only", "*.onnx", code=2).stderr
    assert not (tmp_path / "out").exists()
    tonnage(*command, "m", "out", "--only", "*.onnx", "--only", "*.data")
    tonnage(*command, "m", "notes", "--only", "*.txt")


def test_a_lone_model_brings_them_and_a_flat_zip_cannot_move_them(tonnage, tmp_path):
    (tmp_path / "parts").mkdir()
    write_onnx(tmp_path / "m.onnx", arrays(), save_as_external_data=True, location="parts/w.data")
    assert "keeps its weights in other files" in tonnage("push", "m", "m.onnx").stderr
    tonnage("pull", "m", "out")
    assert (tmp_path / "out/parts/w.data").read_bytes() == (tmp_path / "parts/w.data").read_bytes()
    assert "a flat zip has no directories" in tonnage("share", "m", "m.zip", "--zip", code=2).stderr
