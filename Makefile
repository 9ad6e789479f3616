PYTHON ?= python3
BIN := .venv/bin
CORE := $(wildcard core/*.[ch] core/*.py core/*/*.[ch])
EXTRAS := bench,dm-env-rpc,minari,ray,sb3,sweep
# The dev install leaves bytecode to the first import. Without it, each server would compile numpy anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench browser stubs test-mlagents

demo: .venv/.core
	$(BIN)/tickwire demo

test: .venv/.dev
	scripts/setup_namespaces.sh
	scripts/setup_clients.sh
	PYTHON=$(PYTHON) scripts/setup_mlagents.sh
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	scripts/lint_clients.sh

bench: .venv/.core
	$(BIN)/pip install --quiet --editable ".[bench]"
	$(BIN)/tickwire bench all

browser: .venv/.core
	npm start --prefix examples/browser

stubs: .venv/.dev
	$(BIN)/python scripts/generate_stubs.py

test-mlagents: .venv/.dev
	scripts/setup_namespaces.sh
	scripts/setup_mlagents.sh --trainer
	$(BIN)/pytest tests/client/mlagents/trainer_runs.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Tickwire needs Python 3.11 or later; try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml $(CORE) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.dev: pyproject.toml $(CORE) | $(BIN)/python
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --no-compile --editable ".[$(EXTRAS)]" --group dev
	@touch $@ .venv/.core
