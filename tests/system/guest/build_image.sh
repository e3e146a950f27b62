#!/usr/bin/env bash
# Builds Debian Trixie with what Raspberry Pi OS adds to it, or a stand-in: build_image.sh OUT MIRROR PIP...
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin
unset PYTHONDONTWRITEBYTECODE
here=$(dirname "$(readlink -f "$0")")
out=$1 mirror=$2 pip=("${@:3}")
work=$(mktemp -d "$out/work.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root builder=$work/builder

bootstrap() {
    local folder=$1 packages=$2
    mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io --aptopt='Acquire::Retries "3"' \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
        --dpkgopt='path-exclude=/usr/share/locale/*' --include="$packages" "${@:3}" \
        trixie "$folder" "deb $mirror trixie main" "deb $mirror trixie-backports main"
}

# Debian's kernel lacks gpio-sim, and lgpio has no wheel for this Python.
compile() {
    # shellcheck disable=SC2016  # mmdebstrap gives its hooks the folder as $1
    bootstrap "$builder" linux-headers-amd64,make,gcc,libc6-dev,swig,python3-dev,python3-setuptools \
        --customize-hook='chroot "$1" apt-get -qq -oAPT::Sandbox::User=root download linux-source-6.12'
    mkdir "$builder/sim" "$builder/python"
    dpkg-deb -x "$builder"/linux-source-*.deb "$work/linux"
    xz -dc -T0 "$work"/linux/usr/src/linux-source-*.tar.xz | tar -x -C "$builder/sim" --transform 's,.*/,,' \
        --wildcards '*/drivers/gpio/gpio-sim.c' '*/drivers/gpio/gpiolib.h' '*/kernel/irq/irq_sim.c'
    mv "$builder/sim/gpio-sim.c" "$builder/sim/sim.c"
    # The kernel does not export irq_to_desc to modules.
    sed -i 's/handle_simple_irq(irq_to_desc(irqnum))/generic_handle_irq(irqnum)/' "$builder/sim/irq_sim.c"
    # A closed contact wins over the pull-up that a program asks for.
    sed -i '/gc->set_config = /d' "$builder/sim/sim.c"
    printf 'ccflags-y := -Wno-unused-function\nobj-m := gpio-sim.o\ngpio-sim-y := sim.o irq_sim.o\n' \
        >"$builder/sim/Makefile"
    chroot "$builder" sh -c 'make -s -C /usr/src/linux-headers-*-amd64 M=/sim modules'

    PYPI=1 "${pip[@]}" download --quiet --no-deps --no-binary=lgpio,pidng --dest "$builder/python" \
        -c "$here/../../../requirements/guest.txt" lgpio pidng
    for source in "$builder"/python/*.tar.gz; do
        tar -xf "$source" -C "$builder/python"
        source=/python/$(basename "$source" .tar.gz)
        # build_ext runs swig, which writes the module that build_py copies.
        PYPI=1 CFLAGS='-w -O1' chroot "$builder" sh -c \
            "cd $source && /usr/bin/python3 -W ignore setup.py -q build_ext -b /site build_py -d /site"
    done
}

compile &
compiling=$!
# python3-systemd, ntfs-3g and pip are left out, so that the installer must bring them.
# shellcheck disable=SC2016
bootstrap "$root" systemd,systemd-sysv,udev,dbus,kmod,procps,passwd,sudo,qemu-guest-agent,linux-image-amd64,\
tiny-initramfs,python3,python3-numpy,python3-prctl,python3-jsonschema,python3-pil,python3-piexif,python3-tqdm,\
python3-libarchive-c,ca-certificates \
    --customize-hook='chroot "$1" apt-get -qq install -t trixie-backports python3-libcamera libcamera-ipa'
site=$root/usr/lib/python3/dist-packages
grep -v -e '^#' -e ^lgpio -e ^pidng "$here/../../../requirements/guest.txt" >"$work/wheels.txt"
"${pip[@]}" install --quiet --no-deps --no-compile --only-binary=:all: --python-version=3.13 \
    --target "$site" -r "$work/wheels.txt"
wait "$compiling"

cp -r "$builder"/site/* "$site"
cp -r "$here"/root/* "$root"
kernel=$(basename "$root"/usr/lib/modules/*)
install -D "$builder/sim/gpio-sim.ko" "$root/usr/lib/modules/$kernel/updates/gpio-sim.ko"
rm "$root"/etc/apt/sources.list
chroot "$root" sh -ec "
    depmod $kernel
    mktirfs -o /boot/initrd -m no -M no --include-modules=virtio_blk,ext4 $kernel
    ln -sf /bin/true /usr/sbin/update-tirfs
    python3 -m compileall -qq /usr/lib/python3/dist-packages
    groupadd --system gpio
    groupadd --system spi
    useradd --create-home engineer
    echo 'engineer ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/engineer
    echo pi >/etc/hostname
    echo '127.0.0.1 localhost pi' >/etc/hosts
    systemctl enable pi-header.service
    systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer fstrim.timer
"
cp "$root/boot/vmlinuz-$kernel" "$out/kernel"
cp "$root/boot/initrd" "$out/initrd"
mkfs.ext4 -q -d "$root" "$out/root.img" 6G
