PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: demo test lint bench

# Optimize a matrix product, check it against the plain loops, and time both.
demo: $(INSTALLED)
	$(BIN)/loopwright run examples/matmul.mlir --check --bench

test: $(INSTALLED)
	$(BIN)/python -m pytest -q -n auto

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(INSTALLED)
	$(BIN)/python benchmarks/opt_speed.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/passes.py
	$(BIN)/python benchmarks/contractions.py

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
