PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed

.PHONY: install demo test test-slow lint bench check-gpu check-serving

install: $(READY)

$(READY): setup.py constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/python -m trainer.task --model=transformer_mpe

# Exact resuming and the tolerances of tests without the marker `gpu` hold on a CPU only.
test: $(READY)
	CUDA_VISIBLE_DEVICES=-1 $(BIN)/python -m pytest -n 2

test-slow: $(READY)
	CUDA_VISIBLE_DEVICES=-1 $(BIN)/python -m pytest -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench ARGS="--train_source=train.ja --train_target=train.zh --job_dir=runs/ja-zh"
bench: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

check-gpu: $(READY)
	$(BIN)/python -m pytest -m gpu --require-gpu $(ARGS)

# make check-serving EXPORT=runs/ja-zh/export
check-serving: $(READY)
	$(BIN)/python -m tools.check_serving --model_dir=$(or $(EXPORT),runs/demo-transformer_mpe-ja-zh/export)
