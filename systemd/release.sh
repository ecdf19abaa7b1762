# shellcheck shell=bash
# Builds a release, which is a virtual environment with its own units and docs, or a bundle of one.
# install.sh reads this file, and sets these:
declare source_dir python root scratch

PROJECT_FILES=(setup.cfg setup.py pyproject.toml constraints.txt README.md gateway firmware_protocol models)

say() { printf '==> %s\n' "$*"; }
fail() {
    printf 'install.sh: %s\n' "$*" >&2
    exit 1
}

is_bundle() { [[ -f $source_dir/BUNDLE ]]; }

platform() {
    "$python" -c 'import platform, sys; print(f"{platform.machine()}-py3.{sys.version_info.minor}")'
}

check_python() {
    command -v "$python" >/dev/null || fail "there is no $python. Install python3, or name one with --python."
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "$python is older than 3.11. Use Raspberry Pi OS or Debian 12 or later, or --python."
    "$python" -c 'import sys; sys.exit(sys.maxsize < 2**32)' ||
        fail "this is a 32-bit system, for which onnxruntime has no build. Use 64-bit Raspberry Pi OS."
}

check_bundle() {
    local made_for
    (cd "$source_dir" && sha256sum --check --quiet --strict SHA256SUMS >&2) ||
        fail "the bundle is damaged. Copy it again."
    read -r _ made_for <"$source_dir/BUNDLE"
    [[ $made_for == "$(platform)" ]] ||
        fail "the bundle is for $made_for, and this is $(platform). Make it on a machine like this one."
}

# hnswlib is the one dependency that comes only as source.
get_build_tools() {
    local missing=()
    "$python" -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
    if ! is_bundle; then
        command -v g++ >/dev/null || missing+=(g++)
        [[ -f $("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ||
            missing+=(python3-dev)
    fi
    ((${#missing[@]})) || return 0
    if [[ -n $root ]] || ((EUID)) || is_bundle; then
        fail "first run: sudo apt-get install ${missing[*]}"
    fi
    say "Installing ${missing[*]}"
    apt-get update -q
    DEBIAN_FRONTEND=noninteractive apt-get install -q -y "${missing[@]}"
}

pack_sources() {
    tar -C "$source_dir" --exclude=__pycache__ --exclude='*.egg-info' --sort=name \
        --mtime=@1577836800 --owner=0 --group=0 --numeric-owner --mode=a+rX,go-w -cf - "$@"
}

# The same sources give the same name, which is what makes a second run change nothing.
release_name() {
    local name version
    if is_bundle; then
        read -r name _ <"$source_dir/BUNDLE"
    else
        [[ -f $source_dir/setup.cfg ]] || fail "to install, run the copy in a checkout or a bundle."
        version=$(sed -n 's/^__version__ = "\(.*\)"/\1/p' "$source_dir/gateway/__init__.py")
        name=$version-$(pack_sources "${PROJECT_FILES[@]}" systemd docs | sha256sum | cut -c 1-10)
    fi
    echo "$name"
}

build_wheels() {
    local environment=$1 wheels=$2
    say "Fetching and building the wheels"
    # From a copy, so that root leaves no build folders in the checkout.
    mkdir "$scratch/source"
    pack_sources "${PROJECT_FILES[@]}" | tar -C "$scratch/source" -xf -
    # Without these two, hnswlib is built for this CPU alone, or taken from a cache where it was.
    HNSWLIB_NO_NATIVE=1 "$environment/bin/pip" wheel --no-cache-dir --quiet --prefer-binary \
        --constraint "$scratch/source/constraints.txt" --wheel-dir "$wheels" "$scratch/source[collect]" ||
        fail "pip could not get the wheels. Check the network, or use an offline bundle."
}

# A virtual environment cannot be moved, so it is built in place and marked when it is whole.
build_release() {
    local release=$1 wheels=${2:-$scratch/wheels}
    get_build_tools
    rm -rf "$release"
    "$python" -m venv "$release"
    if is_bundle; then
        wheels=$source_dir/wheels
    else
        build_wheels "$release" "$wheels"
    fi
    say "Installing into $release"
    "$release/bin/pip" install --isolated --quiet --no-cache-dir --no-index --no-deps "$wheels"/*.whl
    "$release/bin/slopegate" --version
    pack_sources systemd docs | tar -C "$release" -xf -
    sync -f "$release"
    touch "$release/COMPLETE"
}

make_bundle() {
    local bundle=$1 with_model=$2
    ! is_bundle || fail "this is a bundle already. Copy the folder."
    [[ ! -e $bundle || -z $(ls -A "$bundle") ]] || fail "$bundle is not empty. Name a new folder."
    mkdir -p "$bundle"
    build_release "$scratch/release" "$bundle/wheels"
    if $with_model; then
        SLOPEGATE_MODEL_DIR=$bundle/model "$scratch/release/bin/slopegate" model fetch ||
            fail "could not build the model pack. Set HF_ENDPOINT to a mirror, or add --no-model."
    fi
    pack_sources systemd docs | tar -C "$bundle" --no-same-owner -xf -
    echo "$(release_name) $(platform)" >"$bundle/BUNDLE"
    (cd "$bundle" && find . -type f -print0 | sort -z | xargs -0 sha256sum) >"$scratch/sums"
    cat "$scratch/sums" >"$bundle/SHA256SUMS"
    say "Copy $bundle to the gateway, and there run: sudo bash ${bundle##*/}/systemd/install.sh"
}
