# shellcheck shell=bash
# Booting systemd in a root from debian_root.sh, cutting its power, and checking what it says.

# Run in a child of the caller's control group, since systemd takes over the one that it starts in.
# boot_root ROOT KITS. It sets BOOTED to systemd's process ID, for `on_booted` and `power_cut`.
boot_root() {
    local tree
    tree=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)
    BOOT_GROUP=$(mktemp -d "$tree$(sed -n 's/^0:://p' /proc/self/cgroup)/edge-screen-check.XXXX")
    chmod 755 "$BOOT_GROUP"
    (
        echo "$BASHPID" >"$BOOT_GROUP/cgroup.procs"
        in_namespaces enter_root "$1" "$2" sh -c 'mount -t cgroup2 cgroup2 /sys/fs/cgroup &&
            exec /lib/systemd/systemd --unit=multi-user.target'
    ) >>"$1.console" 2>&1 &
    disown
    wait_for 60 find_systemd || die "systemd does not start: see $1.console."
    wait_for 60 on_booted test -S /run/systemd/private || die "systemd does not answer."
}

find_systemd() {
    local process
    [[ -e $BOOT_GROUP/init.scope/cgroup.procs ]] || return
    while read -r process; do
        if grep -qsP '^NSpid:.*\t1$' "/proc/$process/status"; then BOOTED=$process && return; fi
    done <"$BOOT_GROUP/init.scope/cgroup.procs"
    return 1
}

on_booted() {
    nsenter --target "$BOOTED" --all env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin LANG=C.UTF-8 "$@"
}

# Kill everything in the booted root at once.
power_cut() {
    [[ -d ${BOOT_GROUP-} ]] || return 0
    echo 1 >"$BOOT_GROUP/cgroup.kill"
    wait_for 30 grep -q 'populated 0' "$BOOT_GROUP/cgroup.events"
    find "$BOOT_GROUP" -depth -type d -delete
}

# wait_for SECONDS COMMAND...
wait_for() {
    local deadline=$((SECONDS + $1))
    until "${@:2}"; do
        ((SECONDS < deadline)) || return 1
        sleep 1
    done
}

step() { echo "== $*"; }

# says TEXT COMMAND..., and refuses TEXT COMMAND...
says() {
    local said
    said=$("${@:2}" 2>&1) && [[ $said == *"$1"* ]] && return
    die "'${*:2}' should have succeeded with '$1', and said: $said"
}

refuses() {
    local said
    ! said=$("${@:2}" 2>&1) && [[ $said == *"$1"* ]] && return
    die "'${*:2}' should have failed with '$1', and said: $said"
}
