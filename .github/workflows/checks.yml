name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    name: Lint, manual and tests on Linux
    runs-on: ubuntu-latest
    # .ci/run installs R and Chromium from Debian 12.
    container: python:3.11-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: .ci/run

  small-run:
    name: A small run on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install .
      - name: Run with workers, a report and MLflow, and apply a panel
        working-directory: ${{ runner.temp }}
        run: |
          featstab run --data golub_train --selectors limma,relieff,svm,rf_gini --sizes 10,50 --jobs 2
          ls results/report.html results/mlflow.db
          featstab panel --data golub_train
          featstab apply panel.json --data golub_train
