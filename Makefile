PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: notebook example test lint

# Verify this repository's own notebook, print its findings and build its site.
notebook: $(VENV)/installed
	$(BIN)/labbook verify
	$(BIN)/labbook findings
	$(BIN)/labbook build

# The main job on a new example notebook: publish a number, overturn it, publish again.
example: $(VENV)/installed
	@set -e; folder=$$(mktemp -d)/example; labbook="$(BIN)/labbook -C $$folder"; \
	$$labbook init --example; \
	$$labbook findings; \
	$$labbook entry new --overturns 2026-10-26 -m "The second sweep was answered from the cache"; \
	$$labbook build

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -n auto

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/installed
