"""The commands that the README and the manual print."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pandas as pd
import pytest
import typer

from covbench.benchmark.cli import app

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def commands(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    found = re.findall(r"^ *covbench ([a-z]+ .*--.*)$", text, re.MULTILINE)
    return [shlex.split(re.sub(r"\$\w+", "1", line), comments=True) for line in found]


def test_every_command_is_one_that_covbench_takes():
    everywhere = [words for page in PAGES for words in commands(page)]
    assert len(everywhere) > 30
    for words in everywhere:
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("covbench", words).params


def test_the_version_is_the_installed_one(covbench):
    assert covbench("--version").stdout == f"covbench {metadata.version('covbench')}\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readmes_tour_runs_as_written_in_an_awkward_place(tmp_path):
    """With a home that cannot be written to, beside modules with the names of our folders."""
    (tour,) = re.findall(
        r"```sh\n(covbench data phantom.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL
    )
    here = tmp_path / "mes études"
    shutil.copytree(ROOT / "examples", here / "examples")
    (here / "datamodules").mkdir()
    for own in ("benchmark.py", "reports.py", "datamodules/__init__.py"):
        (here / own).write_text("raise SystemExit('the user\\'s own module was imported')")
    (tmp_path / "file").touch()
    environment = {
        k: v for k, v in os.environ.items() if k not in ("COVBENCH_CACHE", "XDG_CACHE_HOME")
    }
    environment |= {
        "HOME": str(tmp_path / "file/home"),  # Not even root can make a folder below a file.
        "TMPDIR": str(tmp_path),
        "MPLCONFIGDIR": str(tmp_path),  # Only the tools for testing bring matplotlib in.
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    done = subprocess.run(
        ["sh", "-ec", tour], cwd=here, env=environment, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    (results,) = here.glob("runs/*/results.csv")
    assert {"MyNet", "max-pooling"} <= set(pd.read_csv(results)["method"])
    assert pd.read_csv(here / "scores/scans.csv")["score"].between(0, 1).sum() == 36
    (cache,) = tmp_path.glob("covbench-*")
    assert cache.stat().st_mode & 0o777 == 0o700
