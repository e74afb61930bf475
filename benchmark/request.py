"""What a user asks of `covbench run`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Budget = Literal["smoke", "quick", "paper"]
Split = Literal["patient", "paper"]
Precision = Literal["auto", "fp32", "bf16"]


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of `covbench run`, under the same names. None leaves the choice to covbench."""

    suite: str = "all"
    data: Sequence[Path] = ()
    labels: Path | None = None
    test_data: Path | None = None
    test_labels: Path | None = None
    positive: Sequence[str] = ()
    negative: Sequence[str] = ()
    window: tuple[float, float] | None = None
    """Width and level in Hounsfield units."""
    slices: int | None = None
    out: Path | None = None
    budget: Budget | None = None
    split: Split = "patient"
    methods: Sequence[str] = ()
    models: Sequence[object] = ()
    """Each as `--model` takes it, or a class, function or estimator; or a name with either."""
    overrides: Sequence[str] = ()
    """Each as `--set` takes it: `[method.]key=value`."""
    seed: int = 0
    device: str = "auto"
    precision: Precision = "auto"
    workers: int | None = None
    threads: int = 1
    keep_weights: bool = False
    checkpoint_seconds: float = 120
    ray: str | None = None
    shard: str | None = None
    """As `--shard` takes it: `I/N`."""
    wandb: bool = False
    dry_run: bool = False
