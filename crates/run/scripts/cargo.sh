#!/bin/sh
# Usage: cargo.sh PACKAGE DECLARED FILE...  in a package's folder. Runs each file's tests, and reports to tracer-guard.
# PACKAGE is empty but in a workspace's root. DECLARED holds "|PATH:FLAGS" for each [[test]] of the manifest.
package=$1 declared=$2
shift 2
set -f

# Sets the flags that select the test binary with the main file $1 and, unless it is declared, the name $2.
binary() {
    case $declared in
    *"|$1:"*) target=${declared#*"|$1:"} && target=${target%%|*} ;;
    *) target=--test=$2 ;;
    esac
}

# The target's flags are words.
# shellcheck disable=SC2086
cargo_test() {
    cargo test ${package:+-p "$package"} $target "$@"
}

# The tests of the module $1, less those of its submodules with a file of their own in the folder $2.
# A filter matches any part of a name, so the exact names are listed.
names() {
    cargo_test -- --list 2>/dev/null | sed -n "s/^\($1.*\): test$/\1/p" | while read -r name; do
        inner=${name#"$1"}
        inner=${inner%%::*}
        [ "$1$inner" != "$name" ] && { [ -f "$2/$inner.rs" ] || [ -f "$2/$inner/mod.rs" ]; } || echo "$name"
    done
}

# Sets the flags for the file $1, and in `top` the folder of its test binary if it is only one module of that.
choose() {
    file=${1#./} top=
    case $declared in
    *"|$file:"*) binary "$file" ;;
    *)
        name=$(printf %s "$file" | sed -E 's,^(tests|src/bin)/,,; s,(/.*|\.rs)$,,')
        case $file in
        "tests/$name.rs" | "tests/$name/main.rs") binary "$file" "$name" ;;
        tests/*) top=tests/$name && binary "$top/main.rs" "$name" ;;
        "src/bin/$name.rs") target=--bin=$name ;;
        src/bin/*) top=src/bin/$name target=--bin=$name ;;
        src/lib.rs) top=src target=--lib ;;
        src/main.rs) top=src target=--bins ;;
        *) top=src target=--bins && [ -f src/lib.rs ] && target='--lib --bins' ;;
        esac
        ;;
    esac
}

run() {
    # shellcheck disable=SC2086
    cargo_test --no-fail-fast --message-format short -- --format pretty --color never --show-output $filter \
        >>"$TRACER_GUARD_JUNIT" || code=$?
}

# In one call, several test binaries are built on all the cores. Where each of them is wanted whole, they run in it too.
targets='' count=0 whole=0 code=0 filter=
for each; do
    choose "$each"
    case $target in *--features*) continue ;; esac
    case "$targets " in *" $target "*) continue ;; esac
    targets="$targets $target" count=$((count + 1))
    [ -n "$top" ] || whole=$((whole + 1))
done
target=$targets
if [ $count -ge 2 ] && [ $whole -eq $# ]; then
    run
    # If one does not build, none has run.
    [ ! -s "$TRACER_GUARD_JUNIT" ] || set --
elif [ $count -ge 2 ]; then
    # An error shows again below.
    cargo_test --no-run >/dev/null 2>&1
fi

for each; do
    choose "$each"
    filter=
    if [ -n "$top" ]; then
        folder=${file%.rs} && folder=${folder%/mod}
        case $folder in "$top/lib" | "$top/main") folder=$top ;; esac
        module=$(printf %s "${folder#"$top"}/" | sed 's,^/,,; s,/,::,g')
        # With no name at all, every test would run.
        filter="--exact :: $(names "$module" "$folder")"
    fi
    run
done
cat "$TRACER_GUARD_JUNIT"
exit $code
