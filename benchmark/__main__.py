"""`python -m covbench.benchmark` is the `covbench` command."""

from .cli import main

main()
