"""`covbench train`, `predict` and `export`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..data_options import Cohorts, Labels, Negative, Positive, Slices, Window
from ..errors import InputError
from ..request import Budget, Precision

FAILED, MOST_SCANS = 1, 20

Model = Annotated[Path, Argument(help="A folder from `train`, or a fold's from --keep-weights.")]
Code = Annotated[
    str | None, Option("--model", help="FILE.py:NAME again, if the model is your own code.")
]
Site = Annotated[str | None, Option(help="Treat the scans as this training site's.")]
Device = Annotated[str, Option(help="auto, cpu or cuda.")]

app = typer.Typer()


@app.command()
def train(
    out: Annotated[Path, Option(help="A new or empty folder for the model.")],
    method: Annotated[str | None, Option(help="A method from `covbench list`.")] = None,
    model: Annotated[
        str | None, Option(help="Or else timm:NAME, probe:NAME or FILE.py:NAME.")
    ] = None,
    data: Cohorts = None,
    labels: Labels = None,
    positive: Positive = None,
    negative: Negative = None,
    window: Window = None,
    slices: Slices = None,
    adapt_to: Annotated[
        Path | None, Option(help="Scans of the site that a detector is to adapt to.")
    ] = None,
    suite: Annotated[
        str | None, Option(help="Whose recipe to use.", show_default="the first with the method")
    ] = None,
    budget: Annotated[
        Budget | None, Option(help="As for `run`.", show_default="paper on CUDA, else quick")
    ] = None,
    overrides: Annotated[list[str] | None, Option("--set", help="KEY=VALUE; repeatable.")] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    device: Device = "auto",
    precision: Annotated[Precision, Option(help="auto is fp32; bf16 is faster.")] = "auto",
) -> None:
    """Fit one method on a whole cohort, and save a model folder."""
    if (method is None) == (model is None):
        raise InputError("Name what to train: either --method NAME or --model FILE.py:NAME.")
    from ..inference import in_process, training

    in_process.keep_freed_memory()
    try:
        training.train(
            method or model,
            data or (),
            out=out,
            suite=suite,
            adapt_to=adapt_to,
            say=typer.echo,
            labels=labels,
            positive=positive or (),
            negative=negative or (),
            window=window,
            slices=slices,
            budget=budget,
            overrides=overrides or (),
            seed=seed,
            device=device,
            precision=precision,
        )
    except KeyboardInterrupt:
        typer.echo("Stopped. No model was saved.", err=True)
        raise
    except FloatingPointError as error:
        typer.secho(f"Training failed: {error}.", err=True, fg="red")
        raise typer.Exit(FAILED) from None
    typer.echo(f"The model is in {out}. It has seen every slice, so `run` is what measures it.")


@app.command()
def predict(
    model: Model,
    paths: Annotated[list[Path], Argument(help="Images, DICOM or NIfTI: files, folders or zips.")],
    out: Annotated[Path, Option(help="A folder for the scores and the overlays.")],
    code: Code = None,
    overlays: Annotated[int, Option(min=0, help="How many slices of each scan to draw.")] = 3,
    site: Site = None,
    device: Device = "auto",
    precision: Annotated[Precision, Option(help="auto takes the model folder's.")] = "auto",
) -> None:
    """Score new scans with a trained model. For research, not for diagnosis."""
    from ..inference import in_process, predicting

    in_process.keep_freed_memory()
    found = predicting.predict(
        model,
        paths,
        out=out,
        code=code,
        overlays=overlays,
        site=site,
        device=device,
        precision=precision,
    )
    scans = found.scans[["scan", "score", "positive", "slices"]]
    typer.echo(scans.to_string(index=False, max_rows=MOST_SCANS, float_format="{:.3f}".format))
    typer.echo("\n".join(found.notes))
    typer.echo(f"The scores of {len(found.slices):,} slices are in {out / 'predictions.csv'}.")


@app.command()
def export(
    model: Model,
    onnx: Annotated[Path, Option(help="A new ONNX file.")],
    code: Code = None,
    site: Site = None,
) -> None:
    """Write a trained classifier as ONNX."""
    from ..inference import exporting, folder

    difference = exporting.export(model, onnx, code=code, site=site)
    typer.echo(f"Wrote {onnx}. On test patterns, ONNX Runtime agrees to {difference:.0e}.")
    if folder.read_card(model).precision == "bf16":
        typer.echo("It computes in fp32 as `predict --precision fp32` does, but learnt in bf16.")
