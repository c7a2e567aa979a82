# Every target sets up what it needs in VENV. Only Python 3.11 or newer has to be there already.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# This takes a moment when nothing has changed, and links new source files when something has.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --editable

.PHONY: demo notebooks test soak lint benchmark

demo: $(BIN)/uv
	$(INSTALL) ".[examples]"
	$(BIN)/python examples/train_digits.py

# Jupyter shows a notebook's saved drawings only if the notebook is trusted.
notebooks: $(BIN)/uv
	$(INSTALL) ".[notebook]" jupyterlab
	$(BIN)/jupyter trust notebooks/*.ipynb
	$(BIN)/jupyter lab notebooks/1_tour.ipynb

# Options go in ARGS: make test ARGS=--platform=cuda
test: $(BIN)/uv
	$(INSTALL) ".[test]"
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal -m "not download" $(ARGS)

soak: $(BIN)/uv
	$(INSTALL) ".[test]"
	$(BIN)/python -m tests.soak $(ARGS)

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
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
