#!/bin/sh
# Usage: sandbox.sh WAY KIB COMMAND DIR DIR DIR
# Runs the sh text COMMAND with only loopback, with only these folders to write in, and with so much memory a process.
way=$1 command=$3
# shellcheck disable=SC3045 # Sandbox::find tries whether this shell has the limit.
[ "$2" = 0 ] || ulimit -d "$2" || exit 125
shift 3

case $way in
bwrap)
    exec bwrap --ro-bind / / --dev /dev --bind "$1" "$1" --bind "$2" "$2" --bind "$3" "$3" --unshare-net \
        /bin/sh -c "$command"
    ;;
unshare)
    # shellcheck disable=SC2016
    exec unshare --map-root-user --net --mount /bin/sh -c '
        set -e
        command=$0 path=$PATH PATH=$PATH:/usr/sbin:/sbin
        ip link set lo up
        points=$(cut -d " " -f 2 /proc/self/mounts)
        for dir; do mount --bind "$dir" "$dir"; done
        printf "%s\n" "$points" | while IFS= read -r point; do
            case $point in /dev | /dev/* | /proc | /proc/* | /sys | /sys/*) continue ;; esac
            mount -o remount,bind,ro "$(printf %b "$point")" 2>/dev/null || [ ! -w "$(printf %b "$point")" ]
        done
        cd "$PWD"
        PATH=$path exec /bin/sh -c "$command"' "$command" "$@"
    ;;
sandbox-exec)
    exec sandbox-exec -D "A=$1" -D "B=$2" -D "C=$3" -p '(version 1) (allow default)
        (deny network-outbound (remote ip "*:*")) (allow network-outbound (remote ip "localhost:*"))
        (deny file-write*)
        (allow file-write* (subpath (param "A")) (subpath (param "B")) (subpath (param "C")) (subpath "/dev"))' \
        /bin/sh -c "$command"
    ;;
*) exec sh -c "$command" ;;
esac
