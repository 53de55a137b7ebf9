#!/bin/sh
# Claude Code's way into abhimem: abhimem-hook.sh PYTHON PACKAGE_PARENT EVENT, payload on stdin.
# Always exits 0: any other status is shown to the user, and 2 would drop their prompt.

run() {
    # -I and -S skip all that Python can start without.
    exec "$1" -I -S -c 'import sys
sys.path.append(sys.argv[1])
from abhimem.hook import main
main(sys.argv[2])' "$2" "$3"
}

exec 2>/dev/null
case $3 in
Stop | StopFailure | SessionEnd | PreCompact)
    # A background job's stdin would be /dev/null, so the payload goes by descriptor 3.
    exec 3<&0
    run "$@" <&3 3<&- >/dev/null &
    ;;
*)
    (run "$@")
    ;;
esac
exit 0
