# shellcheck shell=bash
# Results on a partition of their own, and a root that a power cut cannot damage.

FSTAB=/etc/fstab
BOOT=/boot/firmware
# Without recurse=0, as raspi-config sets it, the overlay covers the data partition too, and
# results vanish at each boot with no error.
OVERLAY=overlayroot=tmpfs:recurse=0
# In $BOOT while the page has taken the overlay off for an update.
UNPROTECTED=edge-screen-unprotected

# Move the data folder to DEVICE. Nothing is formatted or deleted.
use_data_partition() {
    local device=$1 uuid kept
    has_data_partition && die "$DATA already has a partition, in $FSTAB."
    [[ -b $device ]] || wrong_call "$device is not a partition: 'lsblk -f' lists them."
    [[ $(blkid --probe --output value --match-tag TYPE "$device") == ext4 ]] ||
        die "$device is not ext4. 'sudo mkfs.ext4 $device' makes it so, and erases what it holds."
    findmnt --source "$device" >/dev/null && die "$device is in use: unmount it, or choose another."
    uuid=$(blkid --probe --output value --match-tag UUID "$device")

    if systemd_runs; then systemctl stop "$SERVICE"; fi
    trap 'restart_service' EXIT
    fill_partition "$device"
    # The line comes first: from here on nothing runs without the partition, wherever power fails.
    say "$(cat "$FSTAB")"$'\n'"UUID=$uuid $DATA ext4 noatime,nodev,nosuid,nofail 0 2" |
        put_file 644 "$FSTAB"
    kept=$(mktemp -d "$DATA.before-partition.XXXX")
    mv -T "$DATA" "$kept"
    install -d -m 555 "$DATA"
    mount -o noatime,nodev,nosuid "$device" "$DATA"
    say "Results are now kept on $device. The old folder is $kept: delete it once you have checked them."
}

# A partition that holds another card's results is taken as it is, if this rig has none of its own.
fill_partition() (
    place=$(mktemp -d)
    mount "$1" "$place"
    trap 'umount "$place" && rmdir "$place"' EXIT
    if [[ -z $(find "$place" -mindepth 1 -maxdepth 1 ! -name lost+found) ]]; then
        if ! cp -a "$DATA/." "$place" || ! diff -rq --exclude lost+found "$DATA" "$place"; then
            die "The results could not be copied to $1. They are still in $DATA."
        fi
    elif [[ -e $place/results.sqlite ]]; then
        slides=$(cd / && become_service "$PREFIX/current/venv/bin/edge-screen" list --json)
        [[ -z $slides ]] || die "Both $1 and this rig hold results, and they are never mixed: use an empty partition."
        say "$1 already holds results, which this rig takes over."
    else
        die "$1 holds other files: use an empty partition."
    fi
    chown -R "$ACCOUNT:" "$place"
    chmod 700 "$place"
)

read_only_is_on() { grep -qs overlayroot= "$BOOT/cmdline.txt"; }

# set_overlay [OPTION]. The kernel's command line must stay one line.
set_overlay() {
    local words word line=("$@")
    [[ -f $BOOT/cmdline.txt ]] || die "There is no $BOOT/cmdline.txt: this needs Raspberry Pi OS."
    [[ -w $BOOT/cmdline.txt ]] || mount -o remount,rw "$BOOT"
    read -ra words <<<"$(tr -d '\r' <"$BOOT/cmdline.txt")"
    for word in "${words[@]}"; do
        [[ $word == overlayroot=* ]] || line+=("$word")
    done
    # Not put_file, since FAT refuses a change of mode.
    say "${line[*]}" >"$BOOT/cmdline.partial"
    sync "$BOOT/cmdline.partial"
    mv -T "$BOOT/cmdline.partial" "$BOOT/cmdline.txt"
    rm -f "$BOOT/$UNPROTECTED"
    sync "$BOOT"
}

# read_only_on KIT
read_only_on() {
    has_data_partition ||
        die "With a read-only root every result would vanish at the next boot:" \
            "first run 'sudo edge-screen-admin data-partition DEVICE'."
    need_data_mounted
    need_packages "$1" "${READ_ONLY_PACKAGES[@]}"
    grep -qsE '^(auto_initramfs=1|initramfs )' "$BOOT/config.txt" ||
        die "The overlay needs an initramfs: add the line auto_initramfs=1 to $BOOT/config.txt."
    set_overlay "$OVERLAY"
    say "The root is read-only from the next boot. Then run 'sudo edge-screen doctor'."
}

read_only_off() {
    set_overlay
    say "The root is writable from the next boot."
}
