"""Model folders that covbench 0.2.0 trained on the phantom, with the scores that it gave."""

import json
import shutil
from pathlib import Path

import pytest

from covbench.benchmark import predict


@pytest.mark.parametrize("name", ["seven-layer", "multisite", "wavelet"])
def test_a_model_folder_of_format_1_scores_as_it_did(name, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.tar.xz"), tmp_path)
    found = predict(tmp_path / "models" / name, tmp_path / "slices", device="cpu")
    expected = json.loads((tmp_path / "scores.json").read_bytes())[name]
    assert found.slices["score"].tolist() == pytest.approx(expected, abs=1e-4)
