#!/bin/sh
# Usage: environment.sh poetry|uv FOLDER COMMAND...  or  environment.sh conda NAME COMMAND...
# Runs a command in the project's Python environment, wherever this machine keeps it. Without one, PATH serves.
work=$TRACER_GUARD_WORK_TREE tree=$TRACER_GUARD_TREE home=$TRACER_GUARD_USER_HOME

candidates() {
    case $1 in
    poetry)
        # Poetry names an environment after the project's path, so it is asked in the work tree.
        if [ -d "$tree/$2/.venv" ]; then
            echo "$tree/$2/.venv"
        else
            export XDG_CACHE_HOME="${TRACER_GUARD_USER_XDG_CACHE_HOME:-$home/.cache}"
            export XDG_CONFIG_HOME="${TRACER_GUARD_USER_XDG_CONFIG_HOME:-$home/.config}"
            export XDG_DATA_HOME="${TRACER_GUARD_USER_XDG_DATA_HOME:-$home/.local/share}"
            cd "$work/$2" && HOME=$home TRACER_GUARD_TRACE='' poetry env info --path
        fi
        ;;
    uv)
        case ${UV_PROJECT_ENVIRONMENT:=.venv} in
        /*) echo "$UV_PROJECT_ENVIRONMENT" ;;
        *) printf '%s\n' "$tree/$2/$UV_PROJECT_ENVIRONMENT" "$work/$2/$UV_PROJECT_ENVIRONMENT" ;;
        esac
        ;;
    conda)
        # conda is often a shell function, which a hook lacks. It and mamba list each environment in this file.
        printf '%s\n' "$CONDA_PREFIX" "$MAMBA_ROOT_PREFIX/envs/$2" "${CONDA_EXE%/*/*}/envs/$2" |
            cat - "$home/.conda/environments.txt" | awk -F/ -v name="$2" '$NF == name'
        ;;
    esac
}

found=$(candidates "$1" "$2" 2>/dev/null | while IFS= read -r dir; do
    [ -x "$dir/bin/python" ] && echo "$dir" && break
done)
if [ -n "$found" ]; then
    export PATH="$found/bin:$PATH"
    [ "$1" != conda ] || export CONDA_PREFIX="$found"
    # An editable install leads into the work tree. The same folder of the snapshot must come before it.
    for list in "$found"/lib/python*/site-packages/*.pth; do
        [ -f "$list" ] || continue
        while IFS= read -r line || [ -n "$line" ]; do
            case $line in "$work" | "$work"/*) export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$tree${line#"$work"}" ;; esac
        done <"$list"
    done
fi
shift 2
exec "$@"
