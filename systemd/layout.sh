# shellcheck shell=bash disable=SC2034  # other scripts use these names
# Where the box's files go, and the changes to the system that install.sh and uninstall.sh share.

readonly home=/opt/beltsort
readonly current=$home/current
readonly state=/var/lib/beltsort
readonly cache=/var/cache/beltsort
readonly boot_config=/boot/firmware/config.txt
readonly unit_folder=/etc/systemd/system
readonly block_start='# beltsort: start' block_end='# beltsort: end'

say() { printf '%s\n' "$*" >&2; }
die() { say "$(basename "$0"): $*" && exit 1; }

take_lock() {
    ((EUID == 0)) || die "this needs root. Run it with sudo."
    [[ -d /run/systemd/system ]] || die "systemd is not running here. Run this on the box itself."
    exec 9>/run/beltsort-install.lock
    flock --nonblock 9 || die "another installation is running. Wait for it to end."
}

# Prints "LINK TARGET" lines. All lead through `current`, so one rename switches the code and its units.
links() {
    local unit
    for unit in "$current"/systemd/*.{service,timer}; do
        [[ ! -e $unit ]] || echo "$unit_folder/${unit##*/} $unit"
    done
    cat <<END
$unit_folder/multi-user.target.wants/beltsort.service $unit_folder/beltsort.service
$unit_folder/multi-user.target.wants/beltsort-console.service $unit_folder/beltsort-console.service
$unit_folder/timers.target.wants/beltsort-metrics.timer $unit_folder/beltsort-metrics.timer
/etc/systemd/system.conf.d/90-beltsort.conf $current/systemd/watchdog.conf
/etc/sysusers.d/beltsort.conf $current/systemd/sysusers.conf
/etc/tmpfiles.d/beltsort.conf $current/systemd/tmpfiles.conf
/etc/udev/rules.d/90-beltsort.rules $current/systemd/udev.rules
/usr/local/bin/beltsort $current/bin/beltsort
END
}

add_links() {
    local link target
    links | while read -r link target; do
        [[ $(readlink "$link") != "$target" ]] || continue
        mkdir -p "${link%/*}"
        ln -sfn "$target" "$link"
    done
}

remove_dead_links() {
    find /etc/systemd /etc/sysusers.d /etc/tmpfiles.d /etc/udev/rules.d /usr/local/bin -name '*beltsort*' \
        \( -lname "$current/*" -o -lname "$unit_folder/beltsort*" \) -xtype l -delete 2>/dev/null || true
}

reload_system() {
    systemctl daemon-reload
    udevadm control --reload
}

# Sets the project's own block of config.txt to the given lines, and says when that changed the file.
set_boot_lines() {
    local draft=$boot_config.new
    if [[ ! -f $boot_config ]]; then
        (($# == 0)) || say "Warning: there is no $boot_config, so a dead process's pins may stay high."
        return
    fi
    sed -e "/^$block_start\$/,/^$block_end\$/d" -e "\$a\\" "$boot_config" >"$draft"
    (($# == 0)) || printf '%s\n' "$block_start" '[all]' "$@" "$block_end" >>"$draft"
    if cmp -s "$draft" "$boot_config"; then
        rm "$draft"
    else
        sync "$draft"
        mv "$draft" "$boot_config"
        sync --file-system "$boot_config"
        say "$boot_config has changed. Reboot for that to take effect."
    fi
}
