name: kernels

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Mercer is not on PyPI. Set the repository variable MERCER_SOURCE to a folder in this repository,
      # or to git+URL@COMMIT for the place where you keep Mercer. With a fixed commit, verdicts change only with your code.
      - name: Install
        env:
          MERCER_SOURCE: ${{ vars.MERCER_SOURCE }}
        run: python -m pip install scikit-learn "${MERCER_SOURCE:?set the repository variable MERCER_SOURCE}"
      - name: Check the kernel
        run: python -m pytest
