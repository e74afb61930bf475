"""`covbench run`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..data_options import Cohorts, Labels, Negative, Positive, Slices, Window
from ..request import Budget, Precision, Request, Split

FAILED, INTERRUPTED = 1, 130

app = typer.Typer()


@app.command()
def run(
    suite: Annotated[str, Option(help="A suite's name, `all`, or a YAML file.")] = "all",
    data: Cohorts = None,
    labels: Labels = None,
    test_data: Annotated[
        Path | None, Option(help="Another cohort, to score the methods trained on --data.")
    ] = None,
    test_labels: Annotated[Path | None, Option(help="As --labels, for --test-data.")] = None,
    positive: Positive = None,
    negative: Negative = None,
    window: Window = None,
    slices: Slices = None,
    out: Annotated[Path | None, Option(help="The run folder.", show_default="runs/...")] = None,
    budget: Annotated[
        Budget | None, Option(help="How much to train.", show_default="paper on CUDA, else quick")
    ] = None,
    split: Annotated[Split, Option(help="Keep patients whole, or as the paper did.")] = "patient",
    methods: Annotated[str, Option(help="Names separated by commas, or `all`.")] = "",
    models: Annotated[
        list[str] | None,
        Option("--model", help="timm:NAME, probe:NAME or FILE.py:NAME to add; repeatable."),
    ] = None,
    overrides: Annotated[
        list[str] | None, Option("--set", help="KEY=VALUE or METHOD.KEY=VALUE; repeatable.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Seeds training; folds stay the same.")] = 0,
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    precision: Annotated[Precision, Option(help="auto takes bf16 where it is native.")] = "auto",
    workers: Annotated[int | None, Option(min=1, help="Trials at once.")] = None,
    threads: Annotated[int, Option(min=1, help="Threads in each trial. Changes results.")] = 1,
    keep_weights: Annotated[bool, Option("--keep-weights", help="Save each trial's.")] = False,
    checkpoint_seconds: Annotated[
        float, Option(min=0, help="How often a long trial saves its progress.")
    ] = Request.checkpoint_seconds,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the trials on this Ray cluster.")
    ] = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Run only part I of N, counted from 1.")
    ] = None,
    wandb: Annotated[bool, Option("--wandb", help="Log to Weights & Biases.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the plan; train nothing.")] = False,
) -> None:
    """Train and score the methods of a suite, and write a leaderboard."""
    from .. import terminal
    from ..plan import make_plan
    from ..runner import execute, pending_trials

    request = Request(
        suite=suite,
        data=data or (),
        labels=labels,
        test_data=test_data,
        test_labels=test_labels,
        positive=positive or (),
        negative=negative or (),
        window=window,
        slices=slices,
        out=out,
        budget=budget,
        split=split,
        methods=methods.replace(",", " ").split(),
        models=models or (),
        overrides=overrides or (),
        seed=seed,
        device=device,
        precision=precision,
        workers=workers,
        threads=threads,
        keep_weights=keep_weights,
        checkpoint_seconds=checkpoint_seconds,
        ray=ray,
        shard=shard,
        wandb=wandb,
        dry_run=dry_run,
    )
    if data:
        typer.echo("Reading and auditing the data. The first time, that can take minutes.")
    plan = make_plan(request)
    if dry_run:
        terminal.show_plan(plan, pending_trials(plan))
        return
    try:
        outcome = execute(plan, terminal.tracking)
    except KeyboardInterrupt:
        typer.echo("Stopped. Finished trials are kept: repeat the command to go on.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    terminal.show_outcome(outcome)
    if outcome.failures:
        typer.echo(f"{len(outcome.failures)} trials failed; repeating retries them.", err=True)
        raise typer.Exit(FAILED)
