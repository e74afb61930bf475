"""The covbench command, noting in $STEP_LOG when each worker starts each training step."""

import os
import sys
import time
from pathlib import Path

from covbench.benchmark import cli, process


def serve(parent):
    process.serve(parent)
    from covbench.benchmark.methods.steps import Steps

    start = Steps.on_train_batch_start

    def noting(self, *arguments):
        with Path(os.environ["STEP_LOG"]).open("a") as log:
            print(os.getpid(), self.seed, time.perf_counter(), file=log)
        start(self, *arguments)

    Steps.on_train_batch_start = noting


if __name__ == "__main__":
    process.serve = serve
    sys.exit(cli.main())
