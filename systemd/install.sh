#!/usr/bin/env bash
set -euo pipefail
shopt -s inherit_errexit
umask 022
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
source=$(dirname "$(dirname "$(readlink -f "$0")")")
# shellcheck source=systemd/layout.sh
. "$source/systemd/layout.sh"
# shellcheck source=systemd/release.sh
. "$source/systemd/release.sh"

# While this link exists, `current` is unproven, and this is the release to go back to.
readonly fallback=$home/fallback
readonly settle_s=10
keys=() name='' site='' needs_restart=false

usage() {
    cat <<END
Usage: sudo $0 [--key FILE.pub]... [--name NAME] [--site FILE]

Installs or upgrades beltsort from this clone (online) or kit (offline). It is safe to run again.

  --key FILE.pub  trust updates signed with this key; beltsort keygen makes one
  --name NAME     the name by which updates address this box (default: the host name)
  --site FILE     check this site file and put it in place

To undo it: sudo $current/systemd/uninstall.sh [--purge]
END
}

read_options() {
    while (($#)); do
        case $1 in
        -h | --help) usage && exit ;;
        --key | --name | --site) (($# > 1)) || die "$1 needs a value." ;;&
        --key | --site) [[ -f $2 && -r $2 ]] || die "cannot read the file $2, given with $1." ;;&
        --key) keys+=("$2") ;;
        --site) site=$2 ;;
        --name)
            [[ $2 =~ ^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$ ]] ||
                die "a name has up to 63 letters, digits, dots, dashes and underscores."
            name=$2
            ;;
        *) die "unknown option $1. Try --help." ;;
        esac
        shift 2
    done
}

add_user() {
    systemd-sysusers - <"$source/systemd/sysusers.conf" 2>/dev/null
    systemd-tmpfiles --create - <"$source/systemd/tmpfiles.conf"
    if [[ ${SUDO_USER:-root} != root && " $(id -nG "$SUDO_USER") " != *" beltsort "* ]]; then
        usermod --append --groups beltsort,systemd-journal "$SUDO_USER"
        say "$SUDO_USER can use beltsort without sudo from the next login."
    fi
}

# In the state folder, because the file's paths start there.
check_site() {
    local copy=$state/given-site.toml status=0
    as_service tee "$copy" <"$site" >/dev/null
    as_service "$release/bin/beltsort" check-config --before-teaching --state "$state" "$copy" >/dev/null || status=$?
    rm -f "$copy"
    ((status == 0)) || die "$site cannot be used, so nothing was switched. Mend it, or leave --site out."
}

put_in_state() {
    ! cmp -s "$2" "$state/$1" || return 0
    # shellcheck disable=SC2016
    as_service sh -ec 'cat >"$1.new"; sync "$1.new"; [ ! -f "$1" ] || cp "$1" "$1.old"; mv "$1.new" "$1"' \
        sh "$state/$1" <"$2"
    needs_restart=true
}

configure() {
    local key
    [[ -z $name ]] || { echo "$name" >"$work/name" && put_in_state name "$work/name"; }
    for key in "${keys[@]}"; do
        install -m 400 -o beltsort "$key" "$work/${key##*/}"
        as_service "$release/bin/beltsort" keys --add "$work/${key##*/}"
    done
    [[ -z $site ]] || put_in_state site.toml "$site"
}

switch_to() {
    ln -sfn "$1" "$current.new"
    mv -T "$current.new" "$current"
    add_links
    remove_dead_links
    sync
    reload_system
}

# Set-up and teaching use much more of the libraries than sorting does, and nobody need wait for those.
compile_the_rest() {
    [[ ! -f $release/compiled ]] || return 0
    # shellcheck disable=SC2016
    systemd-run --quiet --collect --unit beltsort-compile --nice 19 --property IOSchedulingClass=idle \
        sh -c '"$0/bin/python" -I -m compileall -qq "$0/lib" "$0/libraries/lib"; touch "$0/compiled"' \
        "$release" 9>&- 2>/dev/null || true
}

# The faults by which a release shows that it cannot read this box's data.
data_faults() {
    { as_service "$current/bin/beltsort" health --json || true; } | /usr/bin/python3 -c 'import json, sys
print(*sorted({"bad-bundle", "bad-site"}.intersection(json.load(sys.stdin)["faults"])))' 2>/dev/null
}

invocation() { systemctl show --value --property InvocationID beltsort.service; }

# Succeeds if the service reaches READY and stays there, with no fault in its data but those given.
comes_up() {
    local started fault faults
    systemctl restart beltsort.service || return 1
    started=$(invocation)
    sleep "$settle_s"
    faults=$(data_faults) || return 1
    systemctl --quiet is-active beltsort.service && [[ $(invocation) == "$started" ]] || return 1
    for fault in $faults; do
        [[ $1 == *$fault* ]] || { say "The new release has the fault $fault." && return 1; }
    done
}

go_back() {
    [[ -L $fallback ]] || return 0
    systemctl stop beltsort.service || true
    switch_to "$(readlink "$fallback")"
    rm "$fallback"
    systemctl start beltsort.service || true
    say "Went back to $(basename "$(readlink "$current")")."
}

upgrade() {
    local old known
    old=$(readlink "$current")
    add_links
    systemctl daemon-reload
    systemctl start beltsort.service && known=$(data_faults) || known='bad-bundle bad-site'
    say "Switching from ${old##*/} to ${release##*/}"
    ln -s "$old" "$fallback"
    # The old release closes its own valves.
    systemctl stop beltsort.service
    switch_to "$release"
    if ! comes_up "$known"; then
        journalctl --unit beltsort.service --lines 15 --no-pager --output cat >&2
        die "${release##*/} did not come up."
    fi
    rm "$fallback"
    sync
    systemctl try-restart --no-block beltsort-console.service
    prune "$old"
}

start() {
    switch_to "$release"
    if $needs_restart; then systemctl stop beltsort.service; fi
    systemctl start beltsort.service beltsort-metrics.timer ||
        die "the service did not start. See: journalctl -u beltsort"
    systemctl start --no-block beltsort-console.service
}

finish() {
    # The terminal may be gone, and going back must not depend on it.
    trap '' HUP INT TERM PIPE
    set +e
    go_back
    rm -rf "$work"
}

read_options "$@"
take_lock
check_source
work=$home/work
rm -rf "$work"
mkdir -p "$work" "$home"/{libraries,releases}
trap finish EXIT
trap 'exit 1' HUP INT TERM PIPE
go_back

install_packages
add_user
build_libraries
build_release
[[ -z $site ]] || check_site
set_boot_lines dtparam=strict_gpiod dtparam=spi=on
if [[ -e $current && $(readlink "$current") != "$release" ]]; then upgrade; fi
configure
start
compile_the_rest
say "beltsort ${release##*/} is running. Check it with: beltsort health"
[[ -f $state/site.toml ]] || say "It needs a site file: run beltsort setup."
