# shellcheck shell=bash disable=SC2154  # install.sh and layout.sh set the variables
# Builds a release under /opt/beltsort. Nothing here touches the running service.

is_kit() { [[ -f $source/TARGET ]]; }

digest() { sha256sum | cut -c 1-10; }

as_service() {
    (cd / && umask 002 && setpriv --reuid beltsort --regid beltsort --init-groups --reset-env \
        env NUMBA_CACHE_DIR="$cache" "$@" 9>&-)
}

pip() {
    local wheels=(/usr/share/python-wheels/pip-*.whl)
    # /tmp is in memory, and too small for the wheels on a 1 GB Pi.
    TMPDIR=$work "$libraries/bin/python" "${wheels[-1]}/pip" --quiet --no-cache-dir \
        --disable-pip-version-check "$@"
}

# Checks the kit's files that match. Most runs need few of them, and apt checks the packages itself.
verify() {
    (cd "$source" && grep -E "  ($1)" SHA256SUMS | sha256sum --quiet --check) ||
        die "this kit is damaged. Copy it again."
}

check_source() {
    local here
    here="$(dpkg --print-architecture) $(/usr/bin/python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')"
    [[ $here == a??64* ]] || die "this system is ${here% *}. beltsort needs a 64-bit one."
    if is_kit; then
        [[ $here == "$(<"$source/TARGET")" ]] ||
            die "this kit is for $(<"$source/TARGET") (architecture and Python), and this system has $here."
        verify 'systemd/|requirements/|debs/Packages|wheels/beltsort-'
    elif [[ ! -f $source/pyproject.toml ]]; then
        die "$source is neither a clone nor a kit."
    fi
}

install_packages() {
    local name mark missing=() wanted=() apt=(-qq)
    while read -r name mark; do
        [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] ||
            missing+=("$name:$mark")
    done < <(grep -v '^#' "$source/systemd/packages.txt")
    ((${#missing[@]})) || return 0
    if is_kit; then
        mkdir -p "$work/lists/partial"
        ln -s "$source/debs" "$work/debs"
        echo "deb [trusted=yes] file:$work/debs ./" >"$work/kit.list"
        apt+=(-o "Dir::Etc::sourcelist=$work/kit.list" -o Dir::Etc::sourceparts=- -o APT::Sandbox::User=root)
        apt+=(-o "Dir::State::lists=$work/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=)
    fi
    apt-get "${apt[@]}" update
    for name in "${missing[@]}"; do
        if [[ $name == *:pi ]] && ! apt-cache "${apt[@]}" show "${name%:*}" 2>/dev/null | grep -c . >/dev/null; then
            say "Warning: ${name%:*} is not installed, and not on offer. It comes from Raspberry Pi's archive."
        else
            wanted+=("${name%:*}")
        fi
    done
    ((${#wanted[@]})) || return 0
    say "Installing ${wanted[*]}"
    DEBIAN_FRONTEND=noninteractive apt-get "${apt[@]}" -o DPkg::Lock::Timeout=120 install --yes \
        --no-install-recommends --no-remove "${wanted[@]}" >/dev/null 9>&-
}

# Releases with the same pins share one folder of libraries, so most upgrades write only a few megabytes.
build_libraries() {
    local offline=()
    libraries=$home/libraries/$({
        readlink -f /usr/bin/python3
        cat "$source/requirements/runtime.txt"
    } | digest)
    [[ ! -f $libraries/complete ]] || return 0
    (($(df --output=avail --block-size=1M "$home" | tail -1) >= 1200)) || die "$home needs 1,200 MB free."
    say "Installing the libraries"
    rm -rf "$libraries"
    /usr/bin/python3 -m venv --without-pip "$libraries"
    if is_kit; then
        verify wheels/
        offline=(--no-index --find-links "$source/wheels")
    fi
    # --no-deps keeps out PyPI's lgpio, which for this Python is an empty module that would hide apt's.
    pip install --no-deps --no-compile --only-binary :all: "${offline[@]}" \
        --requirement "$source/requirements/runtime.txt"
    mark_complete "$libraries"
}

find_wheel() {
    local folder=$source/wheels
    if ! is_kit; then
        # A build in the clone would leave root's files there.
        folder=$work/build
        mkdir "$folder"
        cp -r "$source"/{LICENSE,README.md,pyproject.toml,edge,models,tools} "$folder"
        pip wheel --no-deps --no-index --no-build-isolation --wheel-dir "$folder" "$folder"
    fi
    echo "$folder"/beltsort-*.whl
}

build_release() {
    local wheel version packages
    wheel=$(find_wheel)
    version=$(basename "$wheel" | cut -d - -f 2)
    release=$home/releases/$version-$({
        /usr/bin/python3 -c 'import sys, zipfile
print(sorted((file.filename, file.CRC) for file in zipfile.ZipFile(sys.argv[1]).filelist))' "$wheel"
        echo "$libraries"
        cat "$source"/systemd/*.{conf,rules,service,sh,timer}
    } | digest)
    [[ ! -f $release/complete ]] || return 0
    say "Installing beltsort ${release##*/}"
    rm -rf "$release"
    # picamera2, lgpio and systemd come from apt. The pinned libraries go ahead of apt's on the path.
    /usr/bin/python3 -m venv --without-pip --system-site-packages "$release"
    packages=$(cd "$release" && echo lib/python3.*/site-packages)
    /usr/bin/python3 -m zipfile --extract "$wheel" "$release/$packages"
    echo "$libraries/$packages" >"$release/$packages/libraries.pth"
    ln -s "$libraries" "$release/libraries"
    printf '#!/bin/sh\n# The group shares the state folder.\numask 002\nexec %s -I -m beltsort "$@"\n' \
        "$release/bin/python" >"$release/bin/beltsort"
    mkdir "$release/systemd"
    install -m 644 "$source"/systemd/*.{conf,rules,service,sh,timer} "$release/systemd"
    chmod +x "$release/bin/beltsort" "$release"/systemd/{stick,uninstall}.sh
    say "Compiling"
    "$release/bin/python" -I "$source/systemd/precompile.py" || die "the new release does not load."
    as_service "$release/bin/python" -I -m beltsort.loop.warm_up || die "the kernels do not compile."
    mark_complete "$release"
}

mark_complete() {
    sync
    touch "$1/complete"
}

# Keeps the release in use and the one given.
prune() {
    local folder kept
    kept=$(readlink -f "$current" "$current/libraries" ${1:+"$1" "$1/libraries"})
    for folder in "$home"/{releases,libraries}/*; do
        grep -qxF "$folder" <<<"$kept" || { rm -f "$folder/complete" && rm -rf "$folder"; }
    done
}
