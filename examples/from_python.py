"""Benchmark a model on the phantom, then train it and score new scans: `python from_python.py`."""

from pathlib import Path

from sklearn.ensemble import ExtraTreesClassifier

from covbench.benchmark import predict, run, train
from covbench.datamodules.phantom.scans import phantom_scans
from covbench.datamodules.phantom_files import write_phantom

MY_NET = f"{Path(__file__).with_name('my_model.py')}:MyNet"


def main(out: Path = Path("runs/example"), steps: int = 100, workers: int | None = None) -> None:
    outcome = run(
        "seven-layer",
        budget="smoke",
        methods=["max-pooling"],
        models={"my-net": MY_NET, "trees": ExtraTreesClassifier(50)},
        overrides={"steps": steps},
        workers=workers,
        out=out / "run",
    )
    auc = outcome.results.query("metric == 'auc' and site == 'all'")
    print(auc[["method", "mean", "ci_low", "ci_high"]].to_string(index=False))

    if not (out / "model").exists():
        recipe = {"pixels": 32, "steps": steps}
        train(MY_NET, budget="smoke", overrides=recipe, out=out / "model")
        write_phantom(phantom_scans(seed=1, patients=2), out / "new-scans", "dicom")
    print(predict(out / "model", out / "new-scans", code=MY_NET).scans)


if __name__ == "__main__":
    main()
