"""The templates of pages and figures. Whatever they are given is written as text."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from . import text
from .metrics import METRICS, THRESHOLD
from .provenance import Recipe, changes
from .standings import ALPHA, PHANTOM_WARNING


def render(template: str, **values: Any) -> Markup:
    return Markup(_environment().get_template(template).render(values))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: text.printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(number=text.number, p_value=text.p_value, counted=text.counted)
    environment.globals.update(
        span=text.span,
        recipe=Recipe.of,
        changes=changes,
        metrics=METRICS,
        ALPHA=ALPHA,
        DASH=text.DASH,
        PHANTOM_WARNING=PHANTOM_WARNING,
        THRESHOLD=THRESHOLD,
    )
    return environment
