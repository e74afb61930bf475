"""The options that shape a result and that `run.json` would not otherwise tell."""

from pathlib import Path

from .request import Request
from .specs import backbone_of, by_name
from .suite import SUFFIXES


def recorded_options(request: Request, added: str = "") -> dict[str, list[str]]:
    """Return `Row.options`; `added` is the row's name, if `--model` brought it.

    Words in capitals stand for the user's paths.
    """
    data = [f"DATA{number + 1}" for number in range(len(request.data))]
    options: dict[str, list[str]] = {
        "--suite": ["SUITE.yaml"] * (Path(request.suite).suffix.lower() in SUFFIXES),
        "--data": ["DATA"] if len(data) == 1 else data,
        "--model": [_model(added, by_name(request.models)[added])] if added else [],
        "--labels": ["SHEET"] * bool(request.labels),
        "--test-data": ["TEST_DATA"] * bool(request.test_data),
        "--test-labels": ["TEST_SHEET"] * bool(request.test_labels),
        "--positive": list(request.positive),
        "--negative": list(request.negative),
        "--window": ["{:g} {:g}".format(*request.window)] if request.window else [],
        "--slices": [] if request.slices is None else [str(request.slices)],
        "--precision": [request.precision] * (request.precision != "auto"),
        "--threads": [str(request.threads)] * (request.threads != 1),
    }
    return {option: values for option, values in options.items() if values}


def _model(name: str, spec: object) -> str:
    told = ":".join(backbone_of(spec) or ["MODEL"])
    return told if told == name else f"{name}={told}"
