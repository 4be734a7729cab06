PROFILE ?= demo
PYTHON ?= python3
VENV ?= .venv

passed_on := DATA JOBS RAY REMOTE FIGURE BASE_IMAGE
known_variables := PROFILE $(passed_on) PYTHON VENV
given_variables := $(foreach name,$(.VARIABLES),$(if $(filter command line,$(origin $(name))),$(name)))
unknown_variables := $(filter-out $(known_variables),$(given_variables))
ifneq ($(unknown_variables),)
$(error unknown variable $(unknown_variables). Choose from: $(known_variables))
endif

# Passed through the environment, so that the shell never reads them as code.
export PROFILE
$(foreach name,$(passed_on),$(if $(value $(name)),$(eval export VISAUDIT_$(name) := $$(value $(name)))))
export DVC_NO_ANALYTICS := 1

# Without bytecode, every stage would compile PyTorch again. Inside .venv, it leaves the sources clean.
unexport PYTHONDONTWRITEBYTECODE
in_venv := PATH="$$(cd "$(VENV)" && pwd)/bin:$$PATH" PYTHONPYCACHEPREFIX="$${PYTHONPYCACHEPREFIX:-$$(cd "$(VENV)" && pwd)/bytecode}"
pytest := $(in_venv) OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 pytest --numprocesses 2
# Named by content and not by date, so that a checkout mounted into the image installs nothing again.
installed := $(VENV)/.installed-$(firstword $(shell cat requirements.lock pyproject.toml | cksum))

studies := $(patsubst src/visaudit/pipeline/stages/%/__init__.py,%,$(wildcard src/visaudit/pipeline/stages/*/__init__.py))
pipeline_targets := reproduce $(studies) figures claims redraw preflight push pull
docker_targets := docker-build docker-reproduce docker-shell

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help setup $(pipeline_targets) $(docker_targets) buildah
.PHONY: test test-slow faults notebook lint bench lock stages vocabulary pin-scenes

help: ## List the targets
	@echo 'make TARGET [PROFILE=demo|cpu|paper] [DATA=DIR] [JOBS=N] [RAY=ADDRESS]'
	@{ sed '/^figures:/,$$d' Makefile; \
		for study in $(studies); do echo "$$study: ## Run the $$study study and draw its figures"; done; \
		sed -n '/^figures:/,$$p' Makefile; \
	} | awk -F ':.*## ' '/^[a-z0-9_-]+:.*## / && !listed[$$1]++ {printf "  %-17s %s\n", $$1, $$2}'

setup: $(installed) ## Create .venv from the lock file (every target below does this first)

reproduce: ## Run every study, draw the figures and check the results
# A study needs no line here, except to word its help differently.
reliance: ## Run the reliance study and draw its figures
explain: ## Run the explanation study and draw its figures
leakage: ## Run the leakage study and draw its figures
find: ## Run the FIND benchmark and draw its figures
concepts: ## Run the concept-explanation study and draw its figures
shortcuts: ## Run the benchmark of the swap tests and draw its figures
repair: ## Run the repair study and draw its figures
figures: ## Draw every figure, running whatever is out of date
claims: ## Judge the published claims by the figures that are here
redraw: ## Draw from stored results, running nothing: everything, or FIGURE=STUDY/NAME
preflight: ## List what the profile lacks here, and estimate its time and cost
push: ## Send the profile's data, checkpoints and results to the DVC remote, or to REMOTE=NAME
pull: ## Fetch them from it
docker-build: ## Build the image, on CUDA or on BASE_IMAGE=NAME
docker-reproduce: docker-build ## Run 'make reproduce' in it
docker-shell: docker-build ## Open a shell in it
$(pipeline_targets) $(docker_targets): setup
	@$(in_venv) visaudit-pipeline make $@ "$$PROFILE"

buildah: setup ## Build the image with no Docker engine, and run the demo in it (needs root)
	@docker/check_with_buildah.sh

test: setup ## Run the quick tests
	@$(pytest) --dist worksteal

test-slow: setup ## Run the slow tests, such as each profile's whole pipeline with tiny models
	@$(pytest) --dist loadfile -m slow

faults: reproduce ## Kill a copy of the demo ten times, fill its disk and damage its caches
	@$(in_venv) pytest -m faults --capture no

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
	@$(in_venv) python benchmarks/label_probe.py
	@$(in_venv) python benchmarks/reliance.py
	@$(in_venv) python benchmarks/concepts.py
	@$(in_venv) python benchmarks/audit.py "$${VISAUDIT_TEST_DATA:-../shared}/data/imagenette"
	@$(in_venv) python benchmarks/large_audit.py
	@$(in_venv) python benchmarks/precision.py "$${VISAUDIT_TEST_DATA:-../shared}/data/dogs"
	@$(in_venv) python benchmarks/swaps.py "$${VISAUDIT_TEST_DATA:-../shared}/data/imagenette"
	@$(in_venv) python benchmarks/repair.py "$${VISAUDIT_TEST_DATA:-../shared}/data/eurosat"
	@$(in_venv) python benchmarks/groups.py "$${VISAUDIT_TEST_DATA:-../shared}/data" --photos 10000
	@$(in_venv) python benchmarks/masks.py "$${VISAUDIT_TEST_DATA:-../shared}/data"
	@$(in_venv) python benchmarks/views.py "$${VISAUDIT_TEST_DATA:-../shared}/data"
	@$(in_venv) python benchmarks/labels.py "$${VISAUDIT_TEST_DATA:-../shared}/data"

lock: setup ## Rewrite the lock file after a change to pyproject.toml
	@$(in_venv) uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

stages: setup ## Rewrite dvc.yaml and pins.yaml after a change to the stages or the imports
	@$(in_venv) visaudit-pipeline stages

vocabulary: setup ## Remake the shipped vectors of the built-in words, after a change to them
	@$(in_venv) python scripts/vocabulary_vectors.py

pin-scenes: setup ## Redraw the demo's scenes and pin them, after a change to the generator
	@rm -rf data/scenes
	@$(in_venv) visaudit-pipeline stage data demo
	@$(in_venv) dvc commit --force data.dvc

$(installed):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "visaudit needs Python 3.11 or newer. Name one: make setup PYTHON=python3.11")'
	$(PYTHON) -m venv "$(VENV)"
	"$(VENV)/bin/pip" install --no-deps --no-compile --requirement requirements.lock
	"$(VENV)/bin/pip" install --no-deps --no-build-isolation --quiet --editable .
	@rm -f "$(VENV)"/.installed*
	@touch "$@"
