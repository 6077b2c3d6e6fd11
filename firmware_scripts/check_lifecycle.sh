#!/bin/bash
# Take a rig through its life in a throwaway root of this machine's own architecture, under a real
# systemd and with no network: install, crash, hang, update, power cut, rollback, uninstall.
set -euo pipefail
HERE=$(dirname "$(realpath "$0")")
# shellcheck source=checks/debian_root.sh
source "$HERE/checks/debian_root.sh"
# shellcheck source=checks/booted_root.sh
source "$HERE/checks/booted_root.sh"

[[ $# == 1 && $1 != -* ]] || die "Usage: sudo firmware_scripts/check_lifecycle.sh FOLDER"
[[ $EUID == 0 ]] || die "Run this with sudo."
WORK=$(realpath --canonicalize-missing "$1")
SYSTEM=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)-$(dpkg --print-architecture)
RUN=$WORK/lifecycle
ROOT=$RUN/root
STICK=$RUN/stick
DATA=/var/lib/edge-screen
ADMINISTRATOR=(by=Lead by_password=long-enough)

# other_kit VERSION [SED SCRIPT FOR THE UNIT]
other_kit() (
    cp -a "$STICK/first kit" "$STICK/$1"
    cd "$STICK/$1"
    echo "$1" >VERSION
    sed -i "${2-}" system/edge-screen.service
    cut -c 67- SHA256SUMS | xargs sha256sum >../sums
    mv ../sums SHA256SUMS
)

install_kit() { on_booted bash "/mnt/$1/install.sh" --no-camera; }
main_process() { on_booted systemctl show --property MainPID --value edge-screen; }
# In this order, since for a moment after a crash the unit still counts as active.
runs_other_than() {
    local process
    process=$(main_process)
    [[ $process != 0 && $process != "$1" ]] && on_booted systemctl --quiet is-active edge-screen
}
last_pulse() { on_booted systemctl show --property WatchdogTimestampMonotonic edge-screen; }
pulsed_since() { [[ $(last_pulse) != "$1" ]]; }
two_releases() { [[ $(find "$ROOT/opt/edge-screen/releases" -maxdepth 2 -name venv | wc -l) == 2 ]]; }
store() { on_booted python3 -c "import sqlite3; print(*sqlite3.connect('$DATA/results.sqlite').execute('$1').fetchone() or ())"; }

page() { on_booted python3 - "$@" <"$HERE/checks/send_form.py"; }
change_has_ended() { ! grep -q ^running "$ROOT/opt/edge-screen/last-change"; }
# change_on_page PATH OUTCOME
change_on_page() {
    says "<h1>Software" page "$1" "${ADMINISTRATOR[@]}"
    wait_for 600 change_has_ended || die "The change does not end."
    says "$2" page /upkeep/software
}

# serves VERSION: that release is running, and its page lists the stored slide.
serves() {
    wait_for 120 runs_other_than 0 || die "The service is not running."
    says "/releases/$1-" on_booted sh -c "tr '\\0' ' ' </proc/$(main_process)/cmdline"
    says KEPT-1 on_booted python3 -c \
        'from urllib.request import urlopen; print(urlopen("http://127.0.0.1:8080/").read())'
}

rm -rf "$RUN"
mkdir -p "$STICK"
[[ -x $WORK/host/bin/pip ]] || python3 -m venv "$WORK/host"
"$WORK/host/bin/pip" install --quiet packaging
"$WORK/host/bin/python" "$HERE/build_kit.py" "$STICK/first kit" --target "$SYSTEM"
FIRST=$(cat "$STICK/first kit/VERSION")
make_root "$SYSTEM" "$WORK/$SYSTEM-lite"
cp -a "$WORK/$SYSTEM-lite" "$ROOT"
trap power_cut EXIT
boot_root "$ROOT" "$STICK"

step "Missing apt packages are named, and then installed from the kit"
refuses "missing: python3-pil python3-picamera2" on_booted bash "/mnt/first kit/install.sh"
bash "$STICK/first kit/fetch-packages.sh" --no-camera
says "is running" install_kit "first kit"

step "A slide from a private home folder is screened, and the service shows it"
on_booted install -d -m 700 /home/pi
on_booted /opt/edge-screen/current/venv/bin/python -c 'from edge.imaging.synthetic import *
Image.fromarray(draw_smear(800, 640, 1).pixels).save("/home/pi/field.png")'
says KEPT-1 on_booted edge-screen run /home/pi/field.png --slide KEPT-1 --um-per-px 0.25
serves "$FIRST"
says "Uid:	$(on_booted id -u edge-screen)" on_booted cat "/proc/$(main_process)/status"
says "Seccomp:	2" on_booted cat "/proc/$(main_process)/status"
says "failed: 0" on_booted edge-screen doctor

step "Installing again leaves the service running"
process=$(main_process)
says "already installed" install_kit "first kit"
says "$process" main_process

step "A crashed service is restarted, and so is a hung one, after two minutes"
pulse=$(last_pulse)
wait_for 60 pulsed_since "$pulse" || die "A healthy service gives the watchdog no sign of life."
for signal in KILL STOP; do
    process=$(main_process)
    on_booted sh -c "kill -$signal $process"
    wait_for 300 runs_other_than "$process" || die "The service was not restarted after $signal."
done
says "Watchdog timeout" on_booted journalctl --unit edge-screen

step "A damaged kit, a power cut and a release that does not start all leave the old one running"
other_kit 7.0
truncate --size 1000 "$STICK"/7.0/wheels/edge_screen-*.whl
refuses "damaged" install_kit 7.0
other_kit 8.0 's|serve --host|serve --no-such-option --host|'
install_kit 8.0 >/dev/null 2>&1 &
wait_for 60 two_releases || die "The update did not begin."
power_cut
boot_root "$ROOT" "$STICK"
serves "$FIRST"
refuses "is running again" install_kit 8.0
serves "$FIRST"
refuses "no earlier release" on_booted edge-screen-admin rollback

step "An update is rolled back, unless the results have outgrown the old release"
other_kit 9.0
says "is running" install_kit 9.0
serves 9.0
layout=$(store "PRAGMA user_version")
store "PRAGMA user_version = 999" >/dev/null
refuses "cannot read the stored results" on_booted edge-screen-admin rollback
store "PRAGMA user_version = $layout" >/dev/null
says "Rolled back" on_booted edge-screen-admin rollback
serves "$FIRST"
says "Before it  9.0-" on_booted edge-screen-admin status

step "An administrator updates from a stick on the page, goes back, and sets the clock"
says Lead page /people/first name=Lead password=long-enough password_again=long-enough
other_kit 10.0
on_booted sh -c 'mkdir /media/usb-sda1 && mount -t tmpfs stick /media/usb-sda1 &&
    mkdir /media/usb-sda1/kits && mount --bind /mnt /media/usb-sda1/kits'
# In a container, a later mount does not reach the service.
on_booted systemctl restart edge-screen
change_on_page /upkeep/software/install?folder=/media/usb-sda1/kits/7.0 "The kit is damaged"
change_on_page /upkeep/software/install?folder=/media/usb-sda1/kits/8.0 "is running again"
serves "$FIRST"
change_on_page /upkeep/software/install?folder=/media/usb-sda1/kits/10.0 "was updated"
serves 10.0
previous=$(basename "$(on_booted realpath /opt/edge-screen/current/previous)")
change_on_page "/upkeep/software/back?to=${previous%.*}" "went back"
serves "$FIRST"
# A stand-in, since this root shares the machine's clock.
printf '#!/bin/sh\necho "$@" >>/run/clock-calls\n' | install -D /dev/stdin "$ROOT/usr/local/sbin/timedatectl"
page "/upkeep/clock?next=/" "${ADMINISTRATOR[@]}" date=2030-01-01 time=00:00 zone=UTC even_so=yes >/dev/null
says "set-time @18934560" on_booted cat /run/clock-calls

step "A rig that served every network for its hotspot's sake serves the hotspot alone"
on_booted install -D /dev/null /etc/NetworkManager/system-connections/edge-screen-hotspot.nmconnection
on_booted sed -i s/^HOST=.*/HOST=0.0.0.0/ /etc/default/edge-screen
says "this rig alone" install_kit "first kit"
says "10.42.0.1:8080 127.0.0.1:8080" on_booted sh -c "ss -Hltn | awk '{print \$4}' | sort | xargs"

step "Uninstalling keeps the results, and a new installation finds them"
refuses "would vanish" on_booted edge-screen-admin read-only on
says "are kept" on_booted edge-screen-admin uninstall
[[ -z $(find "$ROOT"/{etc,opt,usr/local} -name '*edge-screen*') ]] || die "Uninstalling left files."
says "is running" install_kit 9.0
serves 9.0
power_cut

step "The results move to a data partition, and nothing is screened without it"
truncate --size 200M "$RUN/disk"
mkfs.ext4 -q "$RUN/disk"
disk=$(losetup --find --show "$RUN/disk")
trap 'losetup --detach "$disk"' EXIT
mknod "$ROOT/disk" b "$(stat -c %Hr "$disk")" "$(stat -c %Lr "$disk")"
# Without a user namespace, in which ext4 cannot be mounted.
with_disk() {
    unshare --mount --net --pid --fork bash -euc "source \"\$0\"; enter_root \"\$@\"" \
        "$HERE/checks/debian_root.sh" "$ROOT" "$STICK" sh -ec "$1"
}
says "now kept on" with_disk "edge-screen-admin data-partition /disk"
refuses "not mounted" with_disk "edge-screen list"
says KEPT-1 with_disk "mount /disk $DATA; edge-screen list"
echo "All steps passed."
