# Needs Python 3.11 or newer, git and make. The first run sets up .venv.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# Each marks what .venv holds: Tenon alone, or with the tools for its tests.
RUNNABLE := .venv/.runnable
INSTALLED := .venv/.installed

.PHONY: demo test lint install

demo: $(RUNNABLE)
	@$(BIN)/tenon demo

# For example: make test ARGS="tests/agent -k resume"
test: $(INSTALLED)
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/typescript_types.py --check

install: $(INSTALLED)

$(RUNNABLE): pyproject.toml | .venv/.made
	@echo "Installing Tenon into .venv"
	@$(PIP) --editable .
	@touch $@

$(INSTALLED): pyproject.toml | .venv/.made
	@echo "Installing Tenon and its development tools into .venv"
	@$(PIP) --editable '.[dev]'
	@touch $(RUNNABLE) $@

.venv/.made:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Tenon needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	@$(PYTHON) -m venv .venv
	@touch $@
