#!/bin/sh
# Runs $TRACER_GUARD_SERVICES, and prints its exit code. Once standard input closes, which it does however tracer-guard
# ends, this stops all that the command started and empties the folder $TRACER_GUARD_SCRATCH.
trap : HUP INT PIPE TERM
scratch=$TRACER_GUARD_SCRATCH
exec 3<&0 </dev/null
{
    /bin/sh -c "$TRACER_GUARD_SERVICES" >"$scratch/services.log" 2>&1 3<&-
    echo "$?"
} &
cat <&3 >/dev/null

# On Linux, a daemon becomes a child of this shell. Elsewhere it is known by the files that it has open.
find_servers() {
    servers=
    if [ -d /proc/self ]; then
        for status in /proc/[0-9]*/status; do
            state=
            while read -r key value _; do
                case $key in
                State:) state=$value ;;
                Pid:) pid=$value ;;
                PPid:) [ "$value" != "$$" ] || [ "$state" = Z ] || servers="$servers $pid"; break ;;
                esac
            done <"$status"
        done
    else
        servers=$(lsof -t +D "$scratch")
    fi
    [ -n "$servers" ]
}

tries=0
while find_servers && [ "$tries" -lt 200 ]; do
    # A database that is asked to stop also frees its shared memory.
    [ "$tries" -lt 40 ] && signal=TERM || signal=KILL
    # shellcheck disable=SC2086
    kill -s "$signal" $servers
    tries=$((tries + 1))
    sleep 0.05
done
chmod -R u+rwx "$scratch"
rm -rf "$scratch"
