PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal
C_SOURCES := $(wildcard engine/core/*.[ch] engine/core/*/*.[ch])
# Installing compiles the C, so a change to any of these installs again.
PACKAGE := pyproject.toml $(C_SOURCES) $(wildcard engine/core/*.py)
# The test installs leave bytecode to the first import. Without it, each server would compile numpy anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint bench browser stubs wheels test-platforms test-mlagents test-trainers system-packages

demo: .venv/.core
	$(BIN)/tickwire demo

test: .venv/.test
	$(PYTEST) --part quick

test-all: test system-packages .venv/.dev .venv/.wheels
	PYTHON=$(PYTHON) scripts/setup_mlagents.sh
	$(PYTEST) --part rest
	for kind in lowest conda newest; do $(BIN)/python scripts/test_versions.py $$kind || exit; done
	$(BIN)/python scripts/test_platforms.py arm64

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(C_SOURCES)
	$(BIN)/python engine/core/compile.py --strict
	scripts/lint_clients.sh

bench: .venv/.core
	$(BIN)/pip install --quiet --editable ".[bench,jax]"
	$(BIN)/tickwire bench all

browser: .venv/.core
	npm start --prefix examples/browser

stubs: .venv/.dev
	$(BIN)/python scripts/generate_stubs.py

wheels: .venv/.wheels
	$(BIN)/python scripts/build_wheels.py

test-platforms: wheels .venv/.test
	$(BIN)/pytest tests/platforms/wheel_checks.py
	for kind in arm64 windows; do $(BIN)/python scripts/test_platforms.py $$kind || exit; done

test-mlagents: .venv/.dev
	scripts/setup_namespaces.sh
	scripts/setup_mlagents.sh --trainer
	$(BIN)/pytest tests/client/mlagents/trainer_runs.py

test-trainers: .venv/.core
	scripts/setup_namespaces.sh
	$(BIN)/python scripts/test_versions.py trainers

system-packages:
	scripts/setup_clients.sh
	scripts/setup_namespaces.sh

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Tickwire needs Python 3.11 or later; try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.core: $(PACKAGE) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.test: $(PACKAGE) | $(BIN)/python
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --no-compile --editable ".[dm-env-rpc,sweep]" --group test
	@touch $@ .venv/.core

.venv/.dev: .venv/.test
	$(BIN)/pip install --quiet --no-compile --editable ".[bench,dm-env,jax,minari,ray,sb3]" --group dev
	@touch $@

.venv/.wheels: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --no-compile --group wheels
	@touch $@
