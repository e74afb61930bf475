"""The words that people use for labels, splits and kinds of file."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

COVID = r"(ct)?(covid(19)?|sarscov2|2019ncov|ncp|corona(virus)?)"
POSITIVE = re.compile(
    rf"{COVID}(\+|pos(itive)?|pneumonia)?|pos(itiv[eo]?|itif)?|\+|1|y(es)?|true|detected"
)
NEGATIVE = re.compile(
    rf"(ct)?(non?|not){COVID}(pneumonia)?|{COVID}(-|neg(ative)?|free)"
    r"|neg(ativ[eo]?|atif)?|-|0|no?|false|normal|healthy|controls?|notdetected"
)
UNSURE = re.compile(r".*\?.*|n/?a|nan|none|null|unknown|pending|indeterminate|suspected|#.*")
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
IMAGE = re.compile(r"(images?|imgs?|im|ct|scans?|volumes?|dicoms?|nifti|png|slices|data)(tr|ts)?")
MASK = re.compile(r"((lesion|infection)s?)?(masks?|msk|seg|segmentations?|labels?|gt)(tr|ts)?")


@lru_cache(maxsize=4096)
def word(text: str) -> str:
    """Drop what does not change a word's meaning. A sign before or after it does."""
    text = re.sub(r"[\u2010-\u2015\u2212]", "-", unicodedata.normalize("NFKC", text).casefold())
    return re.sub(r"(?<=\w)\s*-\s*(?=\w)|[\s_()]|(?<=\d)[.,]0+$", "", text)


@lru_cache(maxsize=4096)
def identifier(text: str) -> str:
    """Return what remains of an ID after a spreadsheet has taken it for a number."""
    text = re.sub(r"\.(png|jpe?g|tiff?|bmp|dcm|nii(\.gz)?)$", "", text.casefold())
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", text)


@lru_cache(maxsize=4096)
def is_nobody(patient_id: str) -> bool:
    """Tell whether a PatientID is missing, or what anonymisers put in its place."""
    placeholders = r"|0+|anon(ym(ous|i[sz]ed))?|unknown|none|n/?a|noid|removed|deidentified"
    return bool(re.fullmatch(placeholders, word(patient_id)))


def meanings(
    values: Iterable[str], positive: Collection[str], negative: Collection[str]
) -> dict[str, int]:
    """Return 1 or 0 for each value whose meaning is certain, given the labels the user named."""
    words = {value: word(value) for value in values if value}
    named = dict.fromkeys(map(word, negative), 0) | dict.fromkeys(map(word, positive), 1)
    others = set(words.values()) - set(map(word, positive))
    # With two values, naming the positive one names the other as well.
    is_pair = len(others) == 1 and others != set(words.values())

    def meaning(each: str) -> int | None:
        if each in named:
            return named[each]
        if POSITIVE.fullmatch(each) and not (positive and each == "1"):
            return 1
        return 0 if NEGATIVE.fullmatch(each) or (is_pair and not UNSURE.fullmatch(each)) else None

    found = {each: label for each in words.values() if (label := meaning(each)) is not None}
    # Where negatives are written otherwise and nothing is `+`, a dash stands for a gap.
    if "-" not in named and "+" not in found and [*found.values()].count(0) > 1:
        found.pop("-", None)
    return {value: found[each] for value, each in words.items() if each in found}


def unknown_label(value: str) -> str:
    return (
        f'label "{value}" is neither positive (covid, 1, yes) nor negative (normal, 0, no). '
        "Correct it, or name it with --positive or --negative."
    )
