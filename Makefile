PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
DATA ?= ../shared/data

.PHONY: demo test test-gpu-branch lint bench reports weights wheel-check

demo: .venv/.base
	$(BIN)/tisim run -m scenario=outage predictor=hold,baseline,dmd,dmd_smv duration=60s seeds=5

test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

test-gpu-branch: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile --force-gpu

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: .venv/.dev
	bash scripts/check_wheel.sh

bench: .venv/.bench
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.live $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.capacity $(DATA)

reports: .venv/.base
	$(BIN)/python scripts/build_reports.py $(DATA)
	$(BIN)/python scripts/draw_tutorial.py $(DATA)

weights: .venv/.base
	$(BIN)/python scripts/train_shipped.py $(DATA) outputs/weights

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[$*]'
	touch $@ .venv/.base
