BIN := .venv/bin

.PHONY: demo test lint core full

demo: core
	$(BIN)/mvgeo demo mvot

test: full
	$(BIN)/python -m pytest

lint: full
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

core full:
	@tools/setup_env.sh $@
