"""A reader who follows a page of the manual from top to bottom, with stand-ins for their files."""

import re
import shlex
import shutil
import subprocess
import types
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

ROOT = Path(__file__).parents[2]
NEEDS_A_NETWORK = re.compile(r"data fetch|--ray|--model timm:")

# A real shell reads the page's loops, variables and globs, and hands each command back to us.
SHELL = r"""
covbench() { printf '%s\t' "$@"; echo; read -r _; }
pip() { :; }
"""


def blocks(page):
    """Yield the language and the text of each block of code."""
    for token in MarkdownIt().parse((ROOT / "docs" / page).read_text(encoding="utf-8")):
        if token.info == "console":
            yield "sh", "\n".join(re.findall(r"^\$ (.*)", token.content, re.MULTILINE))
        elif token.type in ("fence", "code_block"):
            yield token.info or "sh", token.content


def commands(script):
    """Yield the words of each `covbench` command. The script waits until the next is asked for."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-euc", SHELL + script], text=True, **pipes) as shell:
        for line in shell.stdout:
            yield line.split("\t")[:-1]
            print(file=shell.stdin, flush=True)
    assert shell.returncode == 0, script


class Reader:
    """Has one notebook and one terminal, and keeps what each command printed."""

    blocks = staticmethod(blocks)

    def __init__(self):
        self.notebook = vars(types.ModuleType("__main__"))
        self.printed = {}

    def follow(self, page, adding=None, shell=""):
        """Run every command and Python block. `adding` has options for the commands that match."""
        for language, text in blocks(page):
            if language == "python":
                exec(compile(text, page, "exec"), self.notebook)
            elif language == "sh" and re.search(r"^ *covbench ", text, re.MULTILINE):
                self.type(f"{shell}\n{text}", adding)

    def type(self, script, adding=None):
        from covbench.benchmark.cli import app

        for words in commands(script):
            line = " ".join(words)
            if NEEDS_A_NETWORK.search(line):
                continue
            for pattern, options in (adding or {}).items():
                words += shlex.split(options) if re.search(pattern, line) else []
            done = CliRunner().invoke(app, words, catch_exceptions=False)
            assert (done.exit_code, done.stderr) == (0, ""), f"{line}\n{done.output}"
            self.printed[line] = done.stdout

    def output_of(self, start):
        (output,) = (text for line, text in self.printed.items() if line.startswith(start))
        return output


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    """Each cohort has three sites, two slices a patient, and as many ill patients as well ones."""
    from covbench.datamodules.phantom.scans import phantom_scans
    from covbench.datamodules.phantom_files import write_phantom

    folder = tmp_path_factory.mktemp("stand-ins")
    shutil.copytree(ROOT / "examples", folder / "examples")

    def export(name, seed, patients):
        scans = phantom_scans(seed, patients, slices=2, size=48)
        own = (scan._replace(patient=f"{seed}-{scan.patient}") for scan in scans)
        write_phantom(own, folder / name, "dicom")
        return folder / name / "labels.csv"

    sheet = pd.read_csv(export("scans", seed=0, patients=4))
    for name in ("export", "ours"):
        shutil.copytree(folder / "scans", folder / name, ignore=shutil.ignore_patterns("*.csv"))
    for name in ("diagnoses.xlsx", "ours.xlsx"):
        sheet.to_excel(folder / name, index=False)
    export("theirs", seed=1, patients=2).rename(folder / "theirs.csv")
    export("new-scans", seed=2, patients=1).unlink()
    return folder


@pytest.fixture
def reader(stand_ins, phantom, tmp_path, monkeypatch, in_this_process):
    """So that it is quick, networks take two steps and the phantom is the tests' small one."""
    from covbench.benchmark.settings import Override, overridden

    def briefly(suite, name, overrides):
        return overridden(suite, name, [*overrides, Override(name, "steps", 2)])

    monkeypatch.setattr("covbench.benchmark.contenders.overridden", briefly)
    for module in ("benchmark.sources", "datamodules"):
        monkeypatch.setattr(f"covbench.{module}.phantom_cohort", lambda: phantom)
    monkeypatch.setattr("pooch.retrieve", lambda address, *_: pytest.fail(f"Fetching {address}"))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "study"))
    return Reader()
