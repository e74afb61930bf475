"""Numbers and users' names as text, in each language that covbench writes."""

import math
import re
from collections import Counter
from collections.abc import Iterable

MINUS = "\N{MINUS SIGN}"
DASH = "\N{EN DASH}"
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # These would be read as an argument of the line break before them, or as a ligature.
    | {character: f"{{{character}}}" for character in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        MINUS: "$-$",
        DASH: "--",
    }
)


def number(value: float, form: str = "z.3f") -> str:
    return DASH if math.isnan(value) else format(value, form).replace("-", MINUS)


def span(low: float, high: float, form: str = "z.2f") -> str:
    """Write an interval; nothing if there is none."""
    if math.isnan(low + high):
        return ""
    signed = low < 0 or "+" in form
    return f"{number(low, form)}{' to ' if signed else DASH}{number(high, form)}"


def p_value(p: float) -> str:
    if p < 0.001:
        return "<0.001"
    return number(p, ".3f" if p < 0.1 else ".2f")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Blank what would break a line, steer a terminal or be illegal in XML."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)


def as_markdown(text: str) -> str:
    """Keep a user's names from becoming Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&~#@$]", r"\\\g<0>", printable(text))


def as_latex(text: str) -> str:
    return printable(text).translate(LATEX)


def slugs(names: Iterable[str]) -> list[str]:
    """Return a different name for each, fit for a file or an address."""
    seen, found = Counter[str](), []
    for name in names:
        slug = "-".join(re.findall("[a-z0-9]+", name.lower()))[:100]
        seen[slug] += 1
        found.append(slug if seen[slug] == 1 else f"{slug}_{seen[slug]}")
    return found
