PROFILE ?= demo
DATA ?=
PYTHON ?= python3
VENV ?= .venv

known_variables := PROFILE DATA PYTHON VENV
given_variables := $(foreach name,$(.VARIABLES),$(if $(filter command line,$(origin $(name))),$(name)))
unknown_variables := $(filter-out $(known_variables),$(given_variables))
ifneq ($(unknown_variables),)
$(error unknown variable $(unknown_variables). Choose from: $(known_variables))
endif

# Passed through the environment, so that the shell never reads them as code.
export PROFILE
ifneq ($(value DATA),)
export VISAUDIT_DATA := $(value DATA)
endif
export DVC_NO_ANALYTICS := 1

# Without bytecode, every stage would compile PyTorch again. Inside .venv, it leaves the sources clean.
unexport PYTHONDONTWRITEBYTECODE
in_venv := PATH="$$(cd "$(VENV)" && pwd)/bin:$$PATH" PYTHONPYCACHEPREFIX="$$(cd "$(VENV)" && pwd)/bytecode"

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help setup reproduce reliance explain leakage figures test notebook lint bench lock pin-scenes

help: ## List the targets
	@echo 'make TARGET [PROFILE=demo|cpu|paper] [DATA=DIR]'
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-11s %s\n", $$1, $$2}' Makefile

setup: $(VENV)/.installed ## Create .venv from the lock file (every target below does this first)

reproduce: ## Run all three studies, draw the figures and check the results
reliance: ## Run the reliance study and draw its figures
explain: ## Run the explanation study and draw its figures
leakage: ## Run the leakage study and draw its figures
figures: ## Draw every figure, running whatever is out of date
reproduce reliance explain leakage figures: setup
	@$(in_venv) visaudit-pipeline make $@ "$$PROFILE"

test: setup ## Run the tests
	@$(in_venv) OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 pytest --numprocesses 2 --dist worksteal

notebook: setup ## Run docs/tour.ipynb, which uses the demo's scenes and models
	@$(in_venv) visaudit-pipeline make figures demo
	@$(in_venv) jupyter execute --timeout 600 docs/tour.ipynb

lint: setup ## Run ruff, mypy and the import rules
	@$(in_venv) ruff check
	@$(in_venv) ruff format --check
	@$(in_venv) mypy
	@$(in_venv) lint-imports --no-logo

bench: setup ## Time the fast paths beside plain implementations
	@$(in_venv) python benchmarks/explain.py "$${VISAUDIT_TEST_DATA:-../shared}/reference/eurosat_herbaceous.npz"
	@$(in_venv) python benchmarks/probes.py
	@$(in_venv) python benchmarks/reliance.py
	@$(in_venv) python benchmarks/audit.py "$${VISAUDIT_TEST_DATA:-../shared}/data/imagenette"

lock: setup ## Rewrite the lock file after a change to pyproject.toml
	@$(in_venv) uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

pin-scenes: setup ## Redraw the demo's scenes and pin them, after a change to the generator
	@rm -rf data/scenes
	@$(in_venv) visaudit-pipeline stage data demo
	@$(in_venv) dvc commit --force data.dvc

$(VENV)/.installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "visaudit needs Python 3.11 or newer. Name one: make setup PYTHON=python3.11")'
	$(PYTHON) -m venv "$(VENV)"
	"$(VENV)/bin/pip" install --no-deps --no-compile --requirement requirements.lock
	"$(VENV)/bin/pip" install --no-deps --no-build-isolation --quiet --editable .
	@touch "$@"
