PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: demo test lint install perf

demo: $(INSTALLED)
	$(BIN)/featstab demo

test: $(INSTALLED)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

perf: $(INSTALLED)
	$(BIN)/pip install --quiet --constraint constraints.txt fast-select
	$(BIN)/python -m perf

install: $(INSTALLED)

# rpy2 compiles against R, so it is added only where R is. Without it, its tests skip.
$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,neural,cluster,h5ad,deseq2,survival]"
	if command -v R >/dev/null; then \
		$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[r]" \
		|| echo "rpy2 did not build; the R selectors will be unavailable"; \
	fi
	touch $@
