# Needs Python 3.11 or newer, git and make. The first run sets up .venv.
PYTHON ?= python3
VENV := .venv
DIST := dist
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# Each marks what the virtual environment holds: Tenon alone, or with the tools for its tests.
RUNNABLE := $(VENV)/.runnable
INSTALLED := $(VENV)/.installed
# Without cached bytecode, each of the tests' starts of `tenon` would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install dist

demo: $(RUNNABLE)
	@$(BIN)/tenon demo

# For example: make test ARGS="tests/agent -k resume"
test: $(INSTALLED)
	$(BIN)/pytest -n auto --maxprocesses 8 --dist loadgroup $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/typescript_types.py --check

install: $(INSTALLED)

# Builds a release from the files that git tracks. This alone needs Node.js.
dist: $(INSTALLED)
	$(BIN)/python scripts/dist.py "$(DIST)"

$(RUNNABLE): pyproject.toml | $(VENV)/.made
	@echo "Installing Tenon into $(VENV)"
	@$(PIP) --editable .
	@touch $@

$(INSTALLED): pyproject.toml | $(VENV)/.made
	@echo "Installing Tenon and its development tools into $(VENV)"
	@$(PIP) --no-compile --editable '.[dev]'
	@touch $(RUNNABLE) $@

$(VENV)/.made:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Tenon needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	@$(PYTHON) -m venv $(VENV)
	@touch $@
