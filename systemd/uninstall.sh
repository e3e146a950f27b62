#!/usr/bin/env bash
set -euo pipefail
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
# shellcheck source=systemd/layout.sh
. "$(dirname "$(readlink -f "$0")")/layout.sh"

[[ $* == '' || $* == --purge ]] || die "usage: sudo $0 [--purge]. With --purge, all of the site's data goes too."
take_lock
cd /

systemctl stop 'beltsort-co*' 'beltsort-metrics.*' 'beltsort-stick@*' 'beltsort-mount@*' 'beltsort.servic[e]'
rm -rf "$home" "$cache" /run/beltsort
remove_dead_links
[[ ! -d /run/beltsort-sticks ]] || rmdir /run/beltsort-sticks
reload_system
systemctl reset-failed 'beltsort*'
# shellcheck disable=SC2119
set_boot_lines

if (($#)); then
    rm -rf "$state"
    ! getent passwd beltsort >/dev/null || userdel beltsort 2>/dev/null
    ! getent group beltsort >/dev/null || groupdel beltsort
    say "beltsort and its data are gone."
else
    say "beltsort is gone. Its data stays in $state, where a new installation finds it."
fi
