# Fails when a change moves a benchmark's scores. To use it in your own repository, copy it and
# adapt the three values and the install step. docs/drift.md shows how to make the baseline.
name: drift

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  SUITE: seven-layer
  # Pinned, as the default depends on the machine and scores compare only within one budget.
  BUDGET: smoke
  BASELINE: .ci/baseline.json

jobs:
  drift:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - name: Install
        run: |
          pip install torch torchvision --index-url https://download.pytorch.org/whl/cpu
          pip install .  # Or whatever installs covbench with your code.
      - name: Run the benchmark
        run: covbench run --suite "$SUITE" --budget "$BUDGET" --out "$RUNNER_TEMP/run"
      - name: Check for drift
        run: >
          covbench check "$RUNNER_TEMP/run" --baseline "$BASELINE"
          --markdown "$GITHUB_STEP_SUMMARY" --junit drift.xml
      # Not the run folder: its per-image tables name files and patients.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: drift
          path: drift.xml
