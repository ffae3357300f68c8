PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# Most of what is installed is never imported, so Python compiles it on first use and keeps that.
PIP += --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo test test-lowest lint faults simulations soak bench ppi promptfoo frameworks test-live stack check-deploy clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-12s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: .venv/.product ## Watch the gate block an agent that says the right thing and does another
	@$(BIN)/python examples/demo.py

test: lint .venv/.compiled ## Lint, type-check and run the tests
	$(BIN)/pytest --numprocesses 4 --dist loadgroup --no-loadscope-reorder -q -rs

test-lowest: .venv-lowest/.ready ## Run the tests on the lowest versions that pyproject.toml allows
	.venv-lowest/bin/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder -q -rs $(ARGS)

lint: .venv/.tests ## ruff, mypy and import-linter
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

faults: .venv/.tests ## The long fault runs, on a private RabbitMQ and PostgreSQL
	$(BIN)/pytest tests/faults -m soak -v

simulations: .venv/.tests ## The long seeded simulations, and the long tests of the bundled skills
	$(BIN)/pytest tests/services tests/shared tests/golden_sets tests/reference tests/deployed -m soak -q -s

soak: .venv/.tests ## The long tests that no other target runs
	$(BIN)/pytest -m soak -q $(addprefix --ignore tests/,faults services shared golden_sets reference deployed frameworks)

bench: .venv/.tests ## Measure speed and memory against a bare loop and other harnesses
	$(BIN)/python -m tests.bench $(ARGS)

ppi: .venv-ppi/.ready ## Check the estimates that the tests expect against ppi-python
	.venv-ppi/bin/python tests/ppi $(ARGS)

promptfoo: .venv/.tests ## Compare imported suites with the real promptfoo (needs Node 22)
	$(BIN)/python -m tests.promptfoo

frameworks: .venv/.tests .venv-frameworks/.ready ## Evaluate and trace real agents in pydantic-ai and LangGraph
	$(BIN)/pytest tests/frameworks -m soak -v

test-live: .venv/.tests .venv-live/.ready ## Run against real local models (downloads about 3 GB)
	CALIBRANT_LIVE_SERVER=$(CURDIR)/.venv-live/bin/transformers $(BIN)/pytest tests/live -m live -v -s

stack: .venv/.product ## The services with RabbitMQ, PostgreSQL and Prometheus as local processes
	$(BIN)/python -m deploy.stack

check-deploy: ## Validate the compose, Kubernetes and Actions files (see docs/deployment.md)
	deploy/validate

clean: ## Remove the environments and outputs
	rm -rf .venv .venv-frameworks .venv-live .venv-lowest .venv-ppi .stack out

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[chess]'
	@touch $@

.venv/.tests: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[test]'
	@touch $@ .venv/.product

# Or each of pytest's workers would compile the same files. The real run reports what goes wrong.
.venv/.compiled: .venv/.tests
	@$(BIN)/pytest --collect-only >/dev/null || true
	@touch $@

# The product's own dependencies are resolved alone, and then hold whatever the test tools ask for.
.venv-lowest/.ready: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --seed --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip compile --quiet --python .venv-lowest --resolution lowest-direct --no-deps \
		--extra chess --extra chrf --extra math --extra mcp --extra parquet pyproject.toml \
		>.venv-lowest/lowest.txt
	$(BIN)/uv pip install --quiet --python .venv-lowest --overrides .venv-lowest/lowest.txt \
		--editable '.[test]'
	@touch $@

$(BIN)/uv: | $(BIN)/python
	$(PIP) uv

.venv-frameworks/.ready: pyproject.toml constraints.txt $(wildcard */frameworks/requirements.txt) | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-frameworks
	$(BIN)/uv pip install --quiet --python .venv-frameworks --constraint constraints.txt \
		--editable . --requirement tests/frameworks/requirements.txt
	@touch $@

# ppi-python brings numba, pandas and matplotlib.
.venv-ppi/.ready:
	$(PYTHON) -m venv .venv-ppi
	.venv-ppi/bin/pip install --quiet ppi-python==0.2.3
	@touch $@

# torch is no dependency of the product, so the model server has an environment of its own.
.venv-live/.ready:
	$(PYTHON) -m venv .venv-live
	.venv-live/bin/pip install --quiet torch==2.13.0
	.venv-live/bin/pip install --quiet 'transformers[serving]' pillow requests
	@touch $@
