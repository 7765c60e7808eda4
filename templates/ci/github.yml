# Judges each pull request by the notes, pins and owners of its target branch.
# Make the `verify` job a required check, and have code owners review this file.
# Set the CI variable TRACER_GUARD_GIT to the git URL of tracer-guard's source, and TRACER_GUARD_REV to a commit of it.
name: tracer-guard

on:
  pull_request:
    # `edited` covers a change of the target branch.
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # For more machines, list more parts: ["1/3", "2/3", "3/3"]
        shard: ["1/1"]
    steps:
      # Before the checkout, so that the pull request has no say in what gets built.
      - name: Install tracer-guard
        env:
          SOURCE: ${{ vars.TRACER_GUARD_GIT }}
          REV: ${{ vars.TRACER_GUARD_REV || 'v@VERSION@' }}
        run: cargo install --locked --no-default-features --rev "$REV" --git "${SOURCE:?set the variable TRACER_GUARD_GIT}"
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
          submodules: recursive
          lfs: true
      - name: Install what the boundary tests need
        run: |
          # Adapt this step to your project.
          if [ -f package-lock.json ]; then npm ci --ignore-scripts; fi
          if grep -qs pytest SECURITY_NOTES.md; then
            python3 -m venv "$RUNNER_TEMP/venv"
            "$RUNNER_TEMP/venv/bin/pip" install pytest
            if [ -f requirements.txt ]; then "$RUNNER_TEMP/venv/bin/pip" install -r requirements.txt; fi
            echo "$RUNNER_TEMP/venv/bin" >>"$GITHUB_PATH"
          fi
      - name: Verify
        shell: bash
        env:
          BASE: ${{ github.event.merge_group.base_sha || format('refs/remotes/origin/{0}', github.base_ref) }}
          HEAD: ${{ github.event.merge_group.head_sha || github.event.pull_request.head.sha }}
          SHARD: ${{ matrix.shard }}
        run: |
          status=0
          tracer-guard verify --base "$BASE" --head "$HEAD" --shard "$SHARD"@FLAGS@ --format markdown >"$RUNNER_TEMP/verdict.md" || status=$?
          cat "$RUNNER_TEMP/verdict.md" >>"$GITHUB_STEP_SUMMARY"
          # Keeps a test's output from being read as workflow commands.
          token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
          echo "::stop-commands::$token"
          cat "$RUNNER_TEMP/verdict.md"
          echo "::$token::"
          exit "$status"

  # One name to require, however many shards there are. A skipped job would count as a pass.
  verify:
    if: always()
    needs: shard
    runs-on: ubuntu-latest
    steps:
      - env:
          RESULT: ${{ needs.shard.result }}
        run: test "$RESULT" = success
