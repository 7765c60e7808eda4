# Judges each pull request by the notes, pins and settings of its target branch.
# Make the `verify` job a required check, and have code owners review this file.
name: tracer-guard

on:
  pull_request:
    # `edited` covers a change of the target branch.
    types: [opened, synchronize, reopened, edited]
  pull_request_review:
    types: [submitted, edited, dismissed]
  merge_group:

permissions:
  contents: read
  pull-requests: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
          submodules: recursive
          lfs: true
      # Set up here what else the tests need of the machine. Run nothing of the checkout's.
      @LANGUAGES@
      - run: @SERVERS@
      - run: @FETCH@
      - uses: @ACTION@
        with:
          shard: 1/1
          setup: @SETUP@
          trust-unsigned: @TRUST@
