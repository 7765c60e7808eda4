#!/bin/sh
# Usage: go-cases.sh FILE...  Prints the pattern with which `go test -run` selects the cases of these files.
name='[A-Za-z0-9_]'

either() {
    sort -u | paste -sd '|' -
}

functions=$(sed -nE "s/^func ((Test|Fuzz|Example)$name*).*/\\1/p" "$@" | either)
methods=$(sed -nE "s/^func \\([^)]*\\) (Test$name*).*/\\1/p" "$@" | either)
printf '^(%s)$' "$functions"
[ -n "$methods" ] || exit 0

# The methods of a suite are subtests of each function that names their type, in any test file of the package.
types=$(sed -nE "s/^func \\(($name+ +)?\\*?($name+)[^)]*\\) Test.*/\\2/p" "$@" | either)
starters=$(for file; do
    awk -v type="[^A-Za-z0-9_]($types)[^A-Za-z0-9_]" '
        /^func / { test = "" }
        /^func Test/ { test = $2; sub(/\(.*/, "", test) }
        test && $0 ~ type { print test; test = "" }' "$(dirname "$file")"/*_test.go
done | either)
printf '|^(%s)$/^(%s)$' "$starters" "$methods"
