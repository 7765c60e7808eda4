# shellcheck shell=sh
# Is sourced in a package's folder. Lets Node find what Yarn has installed without a node_modules folder, and puts the
# programs of the package's dependencies on PATH. Where there is such a folder after all, as in CI, that serves.
tracer_guard_bin=$TRACER_GUARD_SCRIPTS/bin &&
    tracer_guard_options=$(node "$TRACER_GUARD_SCRIPTS/plug-and-play.cjs" "$tracer_guard_bin") &&
    export NODE_OPTIONS="$tracer_guard_options ${NODE_OPTIONS-}" \
        PATH="$tracer_guard_bin:$PWD/node_modules/.bin:$TRACER_GUARD_TREE/node_modules/.bin:$PATH"
