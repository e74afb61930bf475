"""The options that shape a result and that `run.json` would not otherwise tell."""

from pathlib import Path

from .request import Request


def recorded_options(request: Request, added: str = "") -> dict[str, list[str]]:
    """Return `Row.options`; `added` is the row's name, if `--model` brought it.

    Words in capitals stand for the user's paths.
    """
    spec = added if added.startswith(("timm:", "probe:")) else f"{added}=MODEL"
    options: dict[str, list[str]] = {
        "--suite": ["SUITE.yaml"] * (Path(request.suite).suffix.lower() in (".yaml", ".yml")),
        "--data": ["DATA"] * bool(request.data),
        "--model": [spec] * bool(added),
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
