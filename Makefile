# `make run` and `make test` need only Python 3.11+, pip and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
ARGS ?=

.PHONY: run test lint cuda

run: $(VENV)/.installed
	"$(BIN)/covbench" run --suite all $(ARGS)

test: $(VENV)/.installed
	"$(BIN)/python" -m pytest -n 2 $(ARGS)

# The four folders are `covbench.*` only once installed, so the checkers get a link of that name.
lint: $(VENV)/.installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	root=$$(mktemp -d) && trap 'rm -r "$$root"' EXIT && ln -s "$$PWD" "$$root/covbench" && \
	PYTHONPATH="$$root" "$(BIN)/lint-imports" --no-cache && \
	MYPYPATH="$$root" "$(BIN)/mypy" $(addprefix -p covbench.,benchmark datamodules lightning_modules reports)

cuda: $(VENV)/.installed
	"$(BIN)/python" -m pytest -m cuda $(ARGS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/python" -m pip install --quiet --editable ".[dev]"
	touch "$@"
