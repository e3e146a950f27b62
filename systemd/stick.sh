#!/usr/bin/env bash
# The part of a USB update that needs root: stick.sh check|mount|unmount sda1
set -euo pipefail
device=/dev/$2
folder=/run/beltsort-sticks/$2

case $1 in
check)
    # A disk that the system uses in any way, such as the one that it booted from, is no stick.
    disk=$(lsblk --nodeps --noheadings --paths --output PKNAME "$device")
    used=$(lsblk --raw --noheadings --output MOUNTPOINTS "${disk:-$device}" |
        grep -v -e '^$' -e '^/run/beltsort-sticks/[a-z0-9]*$' || true)
    if [[ $used ]]; then
        echo "Leaving $device alone: its disk holds ${used//$'\n'/, }"
        exit 1
    fi
    ;;
mount)
    options=nosuid,nodev,noexec,noatime,uid=$(id -u beltsort),gid=$(id -g beltsort),umask=007
    type=$(blkid --probe --match-tag TYPE --output value "$device")
    case $type in
    vfat) options+=,flush,utf8,shortname=mixed ;;
    exfat) ;;
    ntfs) type=ntfs-3g ;;
    *) echo "$device is not FAT32, exFAT or NTFS" >&2 && exit 1 ;;
    esac
    mkdir -p "$folder"
    mount --read-write -t "$type" -o "$options" "$device" "$folder" ||
        mount --read-only -t "$type" -o "$options" "$device" "$folder"
    ;;
unmount)
    if findmnt "$folder" >/dev/null; then
        # Other sandboxes hold copies of the mount, so unmounting alone may not write it out.
        sync --file-system "$folder" || true
        umount "$folder" || umount --lazy "$folder"
    fi
    [[ ! -d $folder ]] || rmdir "$folder"
    ;;
esac
