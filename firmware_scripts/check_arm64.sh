#!/bin/bash
# Install the kit, with no network, into an Arm Debian root under qemu, and check that the demo
# gives the same labels there as on this machine.
set -euo pipefail
HERE=$(dirname "$(realpath "$0")")
# shellcheck source=checks/debian_root.sh
source "$HERE/checks/debian_root.sh"

USAGE="Usage: sudo firmware_scripts/check_arm64.sh FOLDER [bookworm-arm64|trixie-arm64|bookworm-armhf]

FOLDER takes about 1 GB, and what is downloaded into it is reused. This needs Debian with
qemu-user-static and python3-venv, and a network for building the root and the kit."
[[ $# == [12] && $1 != -* ]] || { echo "$USAGE" >&2 && exit 2; }
[[ $EUID == 0 ]] || die "Run this with sudo."
[[ -e /usr/lib/binfmt.d/qemu-aarch64.conf ]] || die "Run 'apt install qemu-user-static' first."
WORK=$(realpath --canonicalize-missing "$1")
SYSTEM=${2:-bookworm-arm64}
RUN=$WORK/run-$SYSTEM
rm -rf "$RUN"
mkdir -p "$RUN/stick"

echo "== The kit"
[[ -x $WORK/host/bin/pip ]] || python3 -m venv "$WORK/host"
"$WORK/host/bin/pip" install --quiet packaging
"$WORK/host/bin/python" "$HERE/build_kit.py" "$RUN/stick/kit" --target "$SYSTEM"

echo "== The demo on $(uname -m)"
wheel=("$RUN"/stick/kit/wheels/edge_screen-*.whl)
"$WORK/host/bin/pip" install --quiet "${wheel[0]}"
"$WORK/host/bin/pip" install --quiet --force-reinstall --no-deps "${wheel[0]}"
"$WORK/host/bin/edge-screen" demo --json >"$RUN/expected.jsonl"

echo "== A fresh $SYSTEM root"
mapfile -t packages <"$RUN/stick/kit/wheels/$SYSTEM/apt-packages"
make_root "$SYSTEM" "$WORK/$SYSTEM" "${packages[@]}"
cp -a "$WORK/$SYSTEM" "$RUN/root"
on_arm() { in_namespaces enter_root "$RUN/root" "$RUN/stick" "$@"; }

echo "== Installing on $(on_arm uname -m), with no network"
# Debian has no picamera2. Compiling every module ahead would take minutes under emulation.
on_arm env PYTHONDONTWRITEBYTECODE=1 bash /mnt/kit/install.sh --no-camera
numpy=$(on_arm /opt/edge-screen/current/venv/bin/python -c \
    'import importlib.util; print(importlib.util.find_spec("numpy").origin)')
[[ $numpy == /usr/lib/python3/dist-packages/* ]] || die "apt's NumPy is hidden by $numpy."
on_arm edge-screen doctor

echo "== The demo on $SYSTEM"
on_arm edge-screen demo --json --threads 1 >"$RUN/found.jsonl"
python3 "$HERE/checks/same_labels.py" "$RUN/expected.jsonl" "$RUN/found.jsonl"
