"""`leaderboard.html`: one self-contained page that names no file and no patient."""

import math
from functools import partial
from pathlib import Path

import jinja2

from .claims import caveat
from .manifest import Manifest
from .metrics import METRICS, THRESHOLD
from .standings import PHANTOM_WARNING, by_patient, standings
from .tables import Tables


def render_leaderboard(manifest: Manifest, tables: Tables) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = _number
    return environment.get_template("leaderboard.html").render(
        manifest=manifest,
        standings=partial(standings, tables=tables),
        by_patient=partial(by_patient, tables=tables),
        caveat=partial(caveat, budget=manifest.budget),
        tables_of=lambda board: Tables(claims=tables.claims, froc=tables.froc).where(**board.keys),
        metrics=METRICS,
        phantom_warning=PHANTOM_WARNING,
        threshold=THRESHOLD,
    )


def _number(value: float, form: str = ".3f") -> str:
    return "-" if math.isnan(value) else format(value, form)
