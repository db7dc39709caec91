PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: quick test lint tutorial install

# Train NEC2DQN on Pong, then draw the result.
quick: install
	$(BIN)/python run_pong.py --preset quick
	$(BIN)/python plot_results.py results

# Any test can run under JAX. To save time, only enough do to cover its module.
test: .venv/installed-dev
	$(BIN)/python -m pytest -q -n 2
	KERAS_BACKEND=jax $(BIN)/python -m pytest -q tests/test_networks.py tests/test_training.py \
		tests/test_layers.py -k "assign or traced or freed or planning or evicts"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

tutorial: .venv/installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" python scripts/run_tutorial.py

install: .venv/installed

# Only what training needs, at the newest versions that fit this machine.
.venv/installed: setup.py .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# Everything, at the exact versions that CI uses.
.venv/installed-dev: setup.py .python-version constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/installed
