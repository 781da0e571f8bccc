name: kernels

on: [push, pull_request]

permissions:
  contents: read

env:
  # Mercer is not on PyPI. Name a folder of this repository, starting with ./, or git+URL@COMMIT.
  # It is written here because pull requests from forks get no repository variables.
  MERCER_SOURCE: ./vendor/mercer

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # "mercer" alone would be looked up on PyPI, so a folder is always given to pip as a full path.
      - name: Install
        run: |
          if [ -d "$MERCER_SOURCE" ]; then MERCER_SOURCE="$(realpath "$MERCER_SOURCE")"; fi
          python -m pip install pytest scikit-learn "$MERCER_SOURCE"
      # Name your own tests. With no name, pytest would also collect those in the vendored folder.
      - name: Check the kernel
        run: python -m pytest test_cauchy.py
