name: ci

on:
  push:
    branches: [main]
  pull_request:
  # A new advisory can concern code that has not changed.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    name: test (${{ matrix.git || 'the runner''s git' }})
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # conda-forge packages: an old git, and the newest.
        git: ["", "git=2.39", "git"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2
      # The tests install their missing tools with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install the git to test with
        if: matrix.git
        env:
          PACKAGE: ${{ matrix.git }}
        run: |
          micromamba create -q -y -p "$RUNNER_TEMP/git" -c conda-forge "$PACKAGE"
          echo "TRACER_GUARD_TEST_GIT=$RUNNER_TEMP/git/bin/git" >>"$GITHUB_ENV"
      - run: .ci/run

  compile:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install ${{ env.RUSTUP_TOOLCHAIN }} --profile minimal --component clippy
      - uses: Swatinem/rust-cache@v2
      - run: cargo clippy --locked --workspace -- -D warnings

  install:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: python3 evals/install.py

  advisories:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: deny
          create-args: -c conda-forge cargo-deny
      - run: micromamba run -n deny cargo-deny --locked --workspace check advisories
