import importlib
import sys

import pytest

from covbench.benchmark.fingerprint import code_digest

MODEL = "from .layers import WIDTH\n\nclass Model:\n    width = WIDTH\n"


@pytest.fixture
def digest_of(tmp_path, monkeypatch):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/model.py").write_text(MODEL)
    monkeypatch.syspath_prepend(tmp_path)

    def digest(layers, unrelated=""):
        (tmp_path / "theirs/layers.py").write_text(layers)
        (tmp_path / "theirs/unrelated.py").write_text(unrelated)
        code_digest.cache_clear()
        return code_digest(importlib.import_module("theirs.model").Model)

    yield digest
    for name in [name for name in sys.modules if name.startswith("theirs")]:
        del sys.modules[name]


def test_imported_code_counts_and_prose_and_other_files_do_not(digest_of):
    first = digest_of("WIDTH = 1")
    assert digest_of('"""Layers."""\n\nWIDTH = (1)  # why\n"""Wide."""', unrelated="x = 2") == first
    assert digest_of("WIDTH = 2") != first
