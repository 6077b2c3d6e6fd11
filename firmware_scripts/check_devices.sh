#!/bin/bash
# Try the kiosk with Debian's cage and Chromium, and the service's right to a stage's port and a USB
# camera, in a throwaway root under a real systemd. Only the devices themselves are stand-ins.
set -euo pipefail
HERE=$(dirname "$(realpath "$0")")
# shellcheck source=checks/debian_root.sh
source "$HERE/checks/debian_root.sh"
# shellcheck source=checks/booted_root.sh
source "$HERE/checks/booted_root.sh"

[[ $# == 1 && $1 != -* ]] || die "Usage: sudo firmware_scripts/check_devices.sh FOLDER"
[[ $EUID == 0 ]] || die "Run this with sudo."
WORK=$(realpath --canonicalize-missing "$1")
SYSTEM=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)-$(dpkg --print-architecture)
RUN=$WORK/devices
ROOT=$RUN/root
STICK=$RUN/stick

admin() { on_booted edge-screen-admin --kit /mnt/kit "$@"; }
install_kit() { on_booted bash /mnt/kit/install.sh --no-camera; }

# override UNIT <SETTINGS
override() {
    install -D -m 644 /dev/stdin "$ROOT/etc/systemd/system/$1.service.d/check.conf"
    on_booted systemctl daemon-reload
}

rm -rf "$RUN"
mkdir -p "$STICK"
[[ -x $WORK/host/bin/pip ]] || python3 -m venv "$WORK/host"
"$WORK/host/bin/pip" install --quiet packaging
"$WORK/host/bin/python" "$HERE/build_kit.py" "$STICK/kit" --target "$SYSTEM"
cp "$HERE/checks/devices.py" "$STICK"
# As an earlier kit left a rig: all that the kiosk needs but Xwayland, which must come from this one.
make_root "$SYSTEM" "$WORK/$SYSTEM-kiosk" python3-pil cage chromium fonts-dejavu-core kbd libpam-systemd
cp -a "$WORK/$SYSTEM-kiosk" "$ROOT"
trap power_cut EXIT
boot_root "$ROOT" "$STICK"
says "is running" install_kit

step "The service can use a stage's port and a camera, within its restrictions"
on_booted sh -c "mkdir -p /dev/pts && mount -t devpts devpts /dev/pts && ln -sf pts/ptmx /dev/ptmx"
on_booted systemd-run --quiet --service-type=exec python3 /mnt/devices.py stand-in
wait_for 30 on_booted test -e /dev/video0 || die "The stand-ins were not made."
override edge-screen <<'END'
[Service]
ExecStartPre=/opt/edge-screen/current/venv/bin/python /mnt/devices.py use
END
on_booted systemctl restart edge-screen || die "The service cannot use the devices."
says "Serial     /dev/ttyACM0, /dev/ttyUSB0, /dev/serial0
" admin status
on_booted usermod --remove --groups dialout edge-screen
says "/dev/ttyACM0 (closed to the service)" admin status
refuses "failed" on_booted systemctl restart edge-screen
says "is running" install_kit

step "A kiosk whose packages are missing is refused"
# With no console and no display. The command that starts cage and Chromium is the kit's own.
override edge-screen-kiosk <<'END'
[Unit]
ConditionPathExists=
[Service]
PAMName=
TTYPath=
TTYReset=no
TTYVHangup=no
TTYVTDisallocate=no
UtmpIdentifier=
StandardInput=null
ExecStartPre=
Environment=WLR_BACKENDS=headless WLR_RENDERER=pixman XDG_RUNTIME_DIR=/run/edge-kiosk
END
refuses "missing: xwayland" admin kiosk on

step "With them from the kit, it stays up and shows the page"
bash "$STICK/kit/fetch-packages.sh" --no-camera kiosk
says "The kiosk is on" admin kiosk on
says "Kiosk      on, and running" admin status
says "chromium" on_booted ss --tcp --processes state established dport = 8080

step "A kiosk that keeps stopping is reported, and is not left on"
mv "$ROOT/usr/bin/chromium" "$ROOT/usr/bin/chromium.away"
on_booted systemctl restart edge-screen-kiosk
says "keeps stopping" admin status
says "Warning: The kiosk is on, but it keeps stopping" install_kit
refuses "keeps stopping, so it is off again" admin kiosk on
says "Kiosk      off" admin status
mv "$ROOT/usr/bin/chromium.away" "$ROOT/usr/bin/chromium"

step "An update mends a kiosk that was turned on without Xwayland"
on_booted dpkg --remove xwayland >/dev/null
cp "$STICK/kit/system/edge-screen-kiosk.service" "$ROOT/etc/systemd/system/"
on_booted systemctl daemon-reload
on_booted systemctl start edge-screen-kiosk
says "lacks xwayland" admin status
says "Installing xwayland from the kit" install_kit
says "Kiosk      on, and running" admin status
echo "All steps passed."
