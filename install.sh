#!/bin/sh
# Installs abhimem into an environment of its own, then runs `abhimem install` with the same flags.
# Run it again after `git pull` to upgrade. It needs no sudo.
set -eu

source_dir=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
prefix="${XDG_DATA_HOME:-$HOME/.local/share}/abhimem"
link="$HOME/.local/bin/abhimem"

fail() {
    echo "install.sh: $1" >&2
    exit 1
}

find_uv() {
    uv=$(command -v uv) && return
    for uv in "$prefix/uv/bin/uv" "$prefix/uv/uv"; do
        "$uv" --version >/dev/null 2>&1 && return
    done
    echo "Getting uv…" >&2
    uv="$prefix/uv/bin/uv"
    python3 -m venv "$prefix/uv" >/dev/null 2>&1 &&
        "$prefix/uv/bin/python" -m pip install --quiet --disable-pip-version-check \
            --no-cache-dir --only-binary :all: uv && return
    rm -rf "$prefix/uv"
    uv="$prefix/uv/uv"
    { curl -LsSf https://astral.sh/uv/install.sh || wget -qO- https://astral.sh/uv/install.sh; } |
        UV_UNMANAGED_INSTALL="$prefix/uv" sh >&2 || true
    [ -x "$uv" ] || fail "could not get uv. Install it (https://docs.astral.sh/uv/), then run this again."
}

# A look must leave nothing behind, so it gets an environment that is thrown away.
lasting=true
for flag in "$@"; do
    case $flag in --dry-run | --help | -h) lasting=false ;; esac
done
if ! $lasting; then
    prefix=$(mktemp -d)
    trap 'rm -rf "$prefix"' EXIT
fi

mkdir -p "$prefix"
: >"$prefix/made-by-install.sh"
find_uv
# Whatever uv downloads stays under the prefix, where `abhimem uninstall --purge` finds it.
export UV_CACHE_DIR="${UV_CACHE_DIR:-$prefix/cache}"
export UV_PYTHON_INSTALL_DIR="${UV_PYTHON_INSTALL_DIR:-$prefix/python}"
python="$prefix/venv/bin/python"
echo "Installing abhimem into ${prefix}…" >&2
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    rm -rf "$prefix/venv"
    "$uv" venv --quiet --no-project --python '>=3.11' "$prefix/venv" ||
        fail "found no Python 3.11 or newer, and could not download one. Install one, then run this again."
fi
# From the clone's folder, since uv splits a path of constraints at its spaces.
(cd "$source_dir" && "$uv" pip install --quiet --python "$python" --compile-bytecode \
    --constraints constraints.txt --reinstall-package abhimem .) ||
    fail "could not install the package. Check the network, then run this again."
rm -rf "$prefix/cache"

if $lasting; then
    mkdir -p "$(dirname "$link")"
    ln -sf "$prefix/venv/bin/abhimem" "$link"
    case ":$PATH:" in
    *":$(dirname "$link"):"*) ;;
    *) echo "To run \`abhimem\` by name, add $(dirname "$link") to your PATH." >&2 ;;
    esac
fi
"$prefix/venv/bin/abhimem" install "$@"
