#!/bin/sh
# >>> tracer-guard: written by `tracer-guard install`. Your own lines go below this block.
# They get the arguments, but no standard input.
tracer_guard=@BINARY@
if [ ! -x "$tracer_guard" ]; then
    printf 'tracer-guard: refused, because %s is gone and nothing can be checked.\n' "$tracer_guard" >&2
    printf 'Install tracer-guard again, then run "tracer-guard install" in this repository.\n' >&2
    exit 3
fi
"$tracer_guard" hook @ARGUMENTS@ -- "$@" || exit
# <<< tracer-guard
