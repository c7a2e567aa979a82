# Every target sets up what it needs in .venv. Only Python 3.11 or newer has to be there already.
PYTHON ?= python3
BIN := .venv/bin

# This takes a moment when nothing has changed, and links new source files when something has.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --editable

.PHONY: demo test lint benchmark

demo: $(BIN)/uv
	$(INSTALL) ".[examples]"
	$(BIN)/python examples/train_digits.py

test: $(BIN)/uv
	$(INSTALL) ".[test]"
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal -m "not download"

lint: $(BIN)/uv
	$(INSTALL) ".[test,lint]"
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy -p gradtape

# torch.compile needs a C++ compiler. Options go in ARGS: make benchmark ARGS="lstm --rounds 3"
benchmark: $(BIN)/uv
	$(INSTALL) ".[peers]"
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
