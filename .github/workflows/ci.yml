name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  tox:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", env: py311 }
          - { python: "3.11", env: py311-oldestdeps }
          - { python: "3.12", env: py312 }
          - { python: "3.13", env: py313 }
          - { python: "3.12", env: codestyle }
          - { python: "3.12", env: build_docs }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install tox
      - run: tox -e ${{ matrix.env }}
