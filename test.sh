#!/bin/sh
# Lint, types, import layers and tests, in an environment that it makes in .venv.
# Arguments go to pytest: ./test.sh tests/guards, or --full for the long fault runs.
set -eu
cd "$(dirname "$0")"

uv=$(command -v uv) || {
    uv=.venv/uv/bin/uv
    [ -x "$uv" ] || { python3 -m venv .venv/uv && .venv/uv/bin/pip install --quiet uv; }
}
[ -x .venv/bin/python ] || "$uv" venv --quiet --allow-existing --python '>=3.11,<3.16' .venv
"$uv" pip install --quiet --python .venv/bin/python --compile-bytecode \
    --constraints constraints.txt --editable . --group dev
[ "${1:-}" != --install-only ] || exit 0

PATH="$PWD/.venv/bin:$PATH"
ruff check .
ruff format --check --quiet .
mypy
shellcheck -s sh install.sh test.sh hooks/*.sh .ci/run
# More workers than cores, since many tests wait for a process. Their arrays are too small for threads.
OPENBLAS_NUM_THREADS=1 pytest -q -n 4 "$@"
