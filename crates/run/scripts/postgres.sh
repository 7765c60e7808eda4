#!/bin/sh
# Usage: postgres.sh [URL]  Starts a throwaway PostgreSQL with the user, port and database of URL, or of $DATABASE_URL.
# It listens on loopback, and takes any password.
set -eu
rest=${1:-${DATABASE_URL:-postgresql://postgres@localhost/postgres}}
rest=${rest#*://} user=$(id -un) port=5432 name=
case $rest in *@*) user=${rest%@*} user=${user%%:*} rest=${rest##*@} ;; esac
rest=${rest%%\?*}
case $rest in */*) name=${rest#*/} rest=${rest%%/*} ;; esac
case $rest in *:[0-9]*) port=${rest##*:} ;; esac

# Debian and Homebrew keep the server's programs off PATH.
bin=
for initdb in /usr/lib/postgresql/*/bin/initdb /opt/homebrew/opt/postgresql*/bin/initdb "$(command -v initdb || true)"; do
    [ ! -x "$initdb" ] || bin=$(dirname "$(readlink -f "$initdb")")
done
[ -n "$bin" ] || { echo "PostgreSQL's server is not installed: there is no initdb on PATH" && exit 127; }

data=$(mktemp -d "$TMPDIR/postgres.XXXXXX")
cd "$data"
# The server refuses to run as root.
as=
if [ "$(id -u)" = 0 ] && unshare --user true 2>/dev/null; then
    as='unshare --user'
elif [ "$(id -u)" = 0 ]; then
    chmod 711 "$TRACER_GUARD_SCRATCH" "$TMPDIR"
    chown 65534 "$data"
    as='setpriv --reuid=65534 --regid=65534 --clear-groups'
fi
$as "$bin/initdb" --pgdata=cluster --username="$user" --auth=trust --encoding=UTF8 --no-locale --no-sync >/dev/null
$as "$bin/pg_ctl" start --pgdata=cluster --wait --silent \
    --options="-p $port -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
case ${name:=$user} in
postgres) ;;
*) "$bin/createdb" --host=127.0.0.1 --port="$port" --username="$user" -- "$name" ;;
esac
