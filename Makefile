# `make run` and `make test` need only Python 3.11+, pip and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
ARGS ?=

.PHONY: run test lint speed cuda

run: $(VENV)/.run
	"$(BIN)/covbench" run --suite all $(ARGS)

test: $(VENV)/.dev
	"$(BIN)/python" -m pytest -n 2 $(ARGS)

# The four folders are `covbench.*` only once installed, so the checkers get a link of that name.
lint: $(VENV)/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	root=$$(mktemp -d) && trap 'rm -r "$$root"' EXIT && ln -s "$$PWD" "$$root/covbench" && \
	PYTHONPATH="$$root" "$(BIN)/lint-imports" --no-cache && \
	MYPYPATH="$$root" "$(BIN)/mypy" $(addprefix -p covbench.,benchmark datamodules lightning_modules reports)

speed: $(VENV)/.speed
	"$(BIN)/python" tests/speed/training/compare.py $(ARGS)

cuda: $(VENV)/.dev $(VENV)/.speed
	"$(BIN)/python" -m pytest -m cuda -n 8
	"$(BIN)/python" tests/speed/training/compare.py --device cuda $(ARGS)

$(VENV)/.run: pyproject.toml | $(BIN)/python
	"$(BIN)/python" -m pip install --quiet --editable .
	touch "$@"

$(VENV)/.dev $(VENV)/.speed: $(VENV)/.%: pyproject.toml | $(BIN)/python
	"$(BIN)/python" -m pip install --quiet --editable ".[$*]"
	touch "$@"

$(BIN)/python:
	$(PYTHON) -m venv "$(VENV)"
