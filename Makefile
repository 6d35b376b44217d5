BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4

.PHONY: demo test accuracy lint core full

demo: core
	$(BIN)/mvgeo demo mvot

test: full
	$(PYTEST) --dist loadfile --no-loadscope-reorder --cov --cov-report=term:skip-covered --cov-fail-under=90

accuracy: full
	$(PYTEST) -m slow

lint: full
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

core full:
	@tools/setup_env.sh $@
