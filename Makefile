PYTHON ?= python3
BIN := .venv/bin

.PHONY: quick test lint install

# Train NEC2DQN on Pong, then draw the result.
quick: install
	$(BIN)/python run_pong.py --preset quick
	$(BIN)/python plot_results.py results

test: install
	$(BIN)/python -m pytest -q -n 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/installed

.venv/installed: setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
