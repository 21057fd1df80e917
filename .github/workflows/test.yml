name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep the fixtures' line ends
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install make
        if: runner.os == 'Windows'
        run: choco install make --no-progress
      # With CI=true, which GitHub sets, a test fails if its program is missing. These machines have no
      # editors and no llama-server, so those tests skip here, and the log lists them. .ci/run runs them all.
      - name: Test all that needs no editor and no model
        run: CI=false make test PYTHON=python
