PYTHON ?= python3
BIN := .venv/bin

.PHONY: quick test lint install

# Train NEC2DQN on Pong, then draw the result.
quick: install
	$(BIN)/python run_pong.py --preset quick
	$(BIN)/python plot_results.py results

# Any test can run under JAX. To save time, only enough do to cover its module.
test: install
	$(BIN)/python -m pytest -q -n 2
	KERAS_BACKEND=jax $(BIN)/python -m pytest -q -n 2 tests/test_networks.py tests/test_agents.py \
		-k "networks or traced or frees or nec2dqn or nec2iqn"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/installed

.venv/installed: setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
