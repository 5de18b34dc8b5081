PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-versions types pytest bench docs

demo: .venv/installed
	$(BIN)/mousesim run ibl --out runs/demo --overwrite
	$(BIN)/mousesim report runs/demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(MAKE) --jobs 2 types pytest

test-slow: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal --quiet -m slow

test-versions:
	$(PYTHON) tests/versions.py

types:
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

pytest:
	$(BIN)/pytest --numprocesses 2 --dist worksteal --quiet

bench: .venv/installed-bench
	$(BIN)/python benchmarks/run.py

docs: .venv/installed-docs
	$(BIN)/sphinx-build -W --quiet docs build/docs
	@echo "The manual: build/docs/index.html"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

# Compiling every installed module takes longer than compiling those that are used.
.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]' --no-compile
	touch $@
