#!/bin/sh
# >>> tracer-guard: written by `tracer-guard install`. Your own lines go below this block.
# They get the arguments, but no standard input.
tracer_guard=@BINARY@
[ -x "$tracer_guard" ] || tracer_guard=$(command -v tracer-guard) || tracer_guard=@BINARY@
if [ ! -x "$tracer_guard" ]; then
    printf 'tracer-guard: refused, because %s is gone and nothing can be checked.\n' "$tracer_guard" >&2
    printf 'Install tracer-guard again, then run "tracer-guard install" in this repository.\n' >&2
    exit 3
fi
# pre-commit leaves word when a later hook of the same git command has nothing to do while the index stays as it is.
tracer_guard_call="$PPID ${GIT_AUTHOR_DATE-} ${GIT_INDEX_FILE-}"
tracer_guard_stamp=${GIT_DIR:-.git}/tracer-guard/passed
if ! {
    read -r tracer_guard_word 2>/dev/null <"$tracer_guard_stamp" &&
        [ "$tracer_guard_word" = "@ARGUMENTS@ $tracer_guard_call" ] &&
        [ "$tracer_guard_stamp" -nt "${GIT_INDEX_FILE-}" ]
}; then
    TRACER_GUARD_CALL=$tracer_guard_call "$tracer_guard" hook @ARGUMENTS@ -- "$@" || exit
fi
# <<< tracer-guard
