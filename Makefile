PYTHON ?= python3
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --constraint $(CONSTRAINTS) --editable
DATA ?= ../shared/data
QUICK_TESTS := tests/core tests/released/test_format_2.py tests/test_privacy.py tests/test_units.py \
	tests/cli/test_commands.py tests/cli/test_cores.py tests/cli/test_exit.py tests/cli/test_hydra.py \
	tests/cli/test_launchers.py tests/runs/test_store.py

.PHONY: demo train-check repeat-check test test-quick test-gpu-branch lint bench reports weights wheel-check

demo: $(VENV)/.base
	$(BIN)/tisim run -m scenario=outage predictor=hold,baseline,dmd,dmd_smv precision=0.5dB seeds=60

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

test-quick: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile $(QUICK_TESTS)

train-check: $(VENV)/.base
	rm -rf outputs/train-check
	$(BIN)/tisim train preset=quick out=outputs/train-check
	$(BIN)/tisim run predictor=outputs/train-check duration=5s plots=false

# The first run compiles its kernels, and the repeat loads them.
repeat-check: export NUMBA_CACHE_DIR = outputs/repeat-check/kernels
repeat-check: $(VENV)/.base
	rm -rf outputs/repeat-check
	$(BIN)/tisim run duration=4s plots=false out=outputs/repeat-check/first
	$(BIN)/tisim run experiment=outputs/repeat-check/first plots=false out=outputs/repeat-check/again
	cmp outputs/repeat-check/first/metrics.csv outputs/repeat-check/again/metrics.csv

test-gpu-branch: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile --force-gpu

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: $(VENV)/.dev
	bash scripts/check_wheel.sh

bench: $(VENV)/.bench
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.live $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.capacity $(DATA)

reports: $(VENV)/.base
	$(BIN)/python scripts/build_reports.py $(DATA)
	$(BIN)/python scripts/draw_tutorial.py $(DATA)

weights: $(VENV)/.base
	$(BIN)/python scripts/train_shipped.py $(DATA) outputs/weights

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	$(INSTALL) .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	$(INSTALL) '.[$*]'
	touch $@ $(VENV)/.base
