#!/bin/sh
# A client's way into abhimem: abhimem-hook.sh [PYTHON PACKAGE_PARENT] EVENT [codex], payload on stdin.
# Any status but 0 is shown to the user, and 2 would drop their prompt, so it never fails.

# Filled in for the installed copy, so that the client's settings hold no path of this machine.
python='' package_parent=''
[ $# -gt 2 ] || set -- "$python" "$package_parent" "$@"

run() {
    # -I and -S skip all that Python can start without. If the package has moved, as when its
    # environment gets another Python, then without -S that Python finds it.
    flags=-IS
    [ -f "$2/abhimem/hook.py" ] || flags=-I
    exec "$1" "$flags" -c 'import gc, sys
gc.disable()  # it ends within moments
sys.path.append(sys.argv[1])
if sys.argv[2] == "PreToolUse":
    from abhimem.tool_hook import main
else:
    from abhimem.hook import main
main(sys.argv[2])' "$2" "$3"
}

has_guards() {
    home=${ABHIMEM_HOME:-$HOME/.abhimem}
    case $home in "~"*) return 0 ;; esac # Python expands that
    set -- "$home"/guard-words/*
    [ -f "$1" ]
}

exec 2>/dev/null
export ABHIMEM_CLIENT="${4-}"
case $3 in
Stop | StopFailure | SessionEnd | PreCompact)
    # A background job's stdin would be /dev/null, so the payload goes by descriptor 3.
    exec 3<&0
    run "$@" <&3 3<&- >/dev/null &
    ;;
SessionStart)
    (run "$@") || [ -z "$python" ] ||
        echo '{"systemMessage": "abhimem is off: its program, or the Python that ran it, has gone. Install it again, as with ./install.sh in a clone."}'
    ;;
PreToolUse)
    # This runs before every command and edit. With no guard, only our own tools and subagents need Python.
    if has_guards; then
        (run "$@")
    else
        payload=$(command -p cat)
        case $payload in *mcp__abhimem__* | *'"Agent"'* | *'"Task"'*) printf %s "$payload" | run "$@" ;; esac
    fi
    ;;
*)
    (run "$@")
    ;;
esac
exit 0
