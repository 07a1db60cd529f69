PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: demo test test-slurm test-postgres lint docs install perf

demo: $(INSTALLED)
	$(BIN)/featstab demo

test: $(INSTALLED)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

# These two start the real service, and need root on Debian.
test-slurm: $(INSTALLED)
	command -v slurmctld >/dev/null || { apt-get update && apt-get install -y --no-install-recommends slurmctld slurmd slurm-client munge iproute2; }
	FEATSTAB_SERVICES=slurm unshare --net $(BIN)/pytest tests/services/test_slurm.py

test-postgres: $(INSTALLED)
	ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || { apt-get update && apt-get install -y --no-install-recommends postgresql; }
	FEATSTAB_SERVICES=postgres $(BIN)/pytest tests/services/test_postgres.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(INSTALLED)
	$(BIN)/pip install --quiet --constraint constraints.txt zensical
	$(BIN)/python -m tools.reference
	$(BIN)/zensical build --clean --strict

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
