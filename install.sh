#!/bin/sh
# Installs abhimem into an environment of its own, then runs `abhimem install` with the same flags.
# It needs no sudo. First flags of its own:
#   --from SOURCE  a git URL (git+https://…), a wheel or a clone, in place of this folder
#   --into ENV     only put the package into that environment, as `abhimem upgrade` does
set -eu

from=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) into=''
while [ $# -gt 1 ]; do
    case $1 in --from) from=$2 ;; --into) into=$2 ;; *) break ;; esac
    shift 2
done
case $from in
/* | git+*) ;;
*://*.whl) ;;
*://*) from=git+$from ;;
*@*:*) from=git+ssh://${from%%:*}/${from#*:} ;;
*) from=$PWD/$from ;;
esac
prefix="${XDG_DATA_HOME:-$HOME/.local/share}/abhimem"
link="$HOME/.local/bin/abhimem"
# As in pyproject.toml: for these, every pin has a wheel.
oldest=11 newest=15

# On a Mac without the developer tools, python3 and install_name_tool are stubs beside xcode-select
# that open a dialog. uv would run both.
real_tools=$PATH
if selector=$(command -v xcode-select) && ! "$selector" -p >/dev/null 2>&1; then
    real_tools=$(printf '%s\n' "$PATH" | tr : '\n' | grep -vxF -e "${selector%/*}" -e "${selector%/*}/" |
        paste -s -d : -)
fi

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
    env PATH="$real_tools" python3 -m venv "$prefix/uv" >/dev/null 2>&1 &&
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
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
if [ -n "$into" ] && [ -f "$into/../made-by-install.sh" ]; then
    prefix=$(dirname "$into")
elif [ -n "$into" ] || ! $lasting; then
    prefix=$scratch
fi
venv=${into:-$prefix/venv}

mkdir -p "$prefix"
: >"$prefix/made-by-install.sh"
find_uv
# Whatever uv downloads stays under the prefix, where `abhimem uninstall --purge` finds it.
export UV_CACHE_DIR="${UV_CACHE_DIR:-$prefix/cache}"
export UV_PYTHON_INSTALL_DIR="${UV_PYTHON_INSTALL_DIR:-$prefix/python}"
python="$venv/bin/python"
echo "Installing abhimem into ${venv}…" >&2
if [ -z "$into" ] &&
    ! "$python" -c "import sys; sys.exit(not $oldest <= sys.version_info[1] <= $newest)" 2>/dev/null; then
    rm -rf "$venv"
    PATH=$real_tools "$uv" venv --quiet --no-project \
        --python "cpython>=3.$oldest,<3.$((newest + 1))" "$venv" ||
        fail "found no Python from 3.$oldest to 3.$newest, and could not download one. Install one, then run this again."
fi

pip_install() {
    "$uv" pip install --quiet --python "$python" --reinstall-package abhimem "$@" "$from"
}

install_with_pins() {
    pins=$from
    if [ ! -f "$pins/constraints.txt" ]; then
        pins=$scratch/bare/abhimem/bundled
        pip_install --no-deps --target "$scratch/bare" || return
    fi
    case $from in *.whl) build=:none: ;; *) build=abhimem ;; esac
    # From their folder, since uv splits a path of constraints at its spaces.
    cd "$pins" && pip_install --compile-bytecode --only-binary :all: --no-binary $build \
        --constraints constraints.txt
}

if ! said=$(install_with_pins 2>&1); then
    printf '%s\n' "$said" >&2
    case $said in
    *"No space left"*) fail "the disk is full. Free some space, then run this again." ;;
    *"no usable wheels"* | *"no wheels"*)
        fail "a dependency, named above, has no wheel for $("$python" -V || echo Python) on $(uname -srm). Please report it."
        ;;
    *"Failed to fetch"* | *"Failed to download"* | *"error sending request"*)
        fail "could not download the packages. Check the network, then run this again."
        ;;
    *) fail "could not install the package; uv's reason is above." ;;
    esac
fi
rm -rf "$prefix/cache"
[ -z "$into" ] || exit 0

if $lasting; then
    mkdir -p "$(dirname "$link")"
    ln -sf "$venv/bin/abhimem" "$link"
    case ":$PATH:" in
    *":$(dirname "$link"):"*) ;;
    *) echo "To run \`abhimem\` by name, add $(dirname "$link") to your PATH." >&2 ;;
    esac
fi
"$venv/bin/abhimem" install "$@"
