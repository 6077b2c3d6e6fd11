#!/bin/bash
# Install or update edge-screen from this kit, with no network. It is safe to run again.
set -euo pipefail
KIT=$(dirname "$(realpath "$0")")

# Before any other file of the kit is run.
if ! (cd "$KIT" && sha256sum --check --quiet --strict SHA256SUMS); then
    echo "Error: This kit is damaged or incomplete: build it with build_kit.py and copy it again." >&2
    exit 1
fi
# shellcheck source=lib/common.sh
source "$KIT/lib/common.sh"
# shellcheck source=lib/packages.sh
source "$KIT/lib/packages.sh"
# shellcheck source=lib/releases.sh
source "$KIT/lib/releases.sh"
# shellcheck source=lib/kiosk.sh
source "$KIT/lib/kiosk.sh"
# shellcheck source=lib/hotspot.sh
source "$KIT/lib/hotspot.sh"

USAGE="Usage: sudo bash install.sh [--no-camera]

  --no-camera   do without picamera2, on a machine that only reviews slides or screens image files"
# A release takes about 200 MB. The rest is so that an update never takes the results' last room.
NEEDED_MB=600

# Only listed files are used, so that a kit copied over an older one is not mixed with it.
kit_files() { cut -c 67- "$KIT/SHA256SUMS" | grep -E "$1"; }

check_system() {
    kit_files "^wheels/$SYSTEM/" >/dev/null ||
        die "This system is $SYSTEM, and the kit is for" \
            "$(kit_files /apt-packages | cut -d / -f 2 | xargs): use 64-bit Raspberry Pi OS."
    need_lasting_root
    need_data_mounted
    mkdir -p "$PREFIX/releases"
    remove_unused_releases
    (($(df --block-size=1M --output=avail "$PREFIX" | tail -n 1) >= NEEDED_MB)) ||
        die "Less than $NEEDED_MB MB is free in $PREFIX: make room, and try again."
}

build_release() (
    cd "$KIT"
    chmod 755 "$1"
    kit_files '^(bin|lib|system)/' | while read -r file; do install -D -m 644 "$file" "$1/$file"; done
    chmod 755 "$1"/bin/*
    # picamera2, and the NumPy that it was compiled against, come from apt.
    /usr/bin/python3 -I -m venv --system-site-packages --without-pip "$1/venv"
    pip=(env PIP_CONFIG_FILE=/dev/null "$1/venv/bin/python" -I "$(kit_files '^wheels/pip-')/pip"
        --isolated --quiet --disable-pip-version-check --no-cache-dir
        install --no-index --no-warn-conflicts ${PYTHONDONTWRITEBYTECODE:+--no-compile})
    mapfile -t wheels < <(kit_files "^wheels/$SYSTEM/.*whl$" | grep -v /cryptography-)
    # On a 32-bit system edge-screen's markers, which go by the kernel, would want LiteRT, and
    # cryptography would want a later cffi than apt's.
    mapfile -t as_they_are < <(kit_files "^wheels/(edge_screen|$SYSTEM/cryptography)-")
    if ! "${pip[@]}" "${wheels[@]}" || ! "${pip[@]}" --no-deps "${as_they_are[@]}"; then
        die "The wheels could not be installed. Nothing was switched."
    fi
    sync --file-system "$1"
)

install_release() {
    local name old release
    name=$(cat "$KIT/VERSION")-$(kit_identity "$KIT" | cut -c 1-8)
    old=$(current_release)
    if [[ -n $old && $(release_name "$old") == "$name" ]]; then
        if passes_trial "$old"; then
            say "edge-screen $name is already installed."
            # A scan may be under way, so a service that runs is left alone.
            if systemd_runs && runs_release "$old"; then point_at "$old"; else switch_to "$old"; fi
            return
        fi
        say "The installed copy does not work, and is replaced."
        old=$(previous_release)
    fi
    say "Installing edge-screen $name for $SYSTEM."
    release=$(realpath "$(mktemp -d "$PREFIX/releases/$name.XXXXXX")")
    build_release "$release"
    passes_trial "$release" || die "The new release does not work here. Nothing was switched."
    if [[ -n $old ]]; then put_link "$old" "$release/previous"; fi
    switch_to "$release"
}

# A process names the interpreter by the release's own path, which the command's first line holds.
runs_release() {
    grep --quiet --no-messages --fixed-strings "$1/" \
        "/proc/$(systemctl show --property MainPID --value "$SERVICE")/cmdline"
}

camera=("${CAMERA_PACKAGES[@]}")
for argument; do
    case $argument in
    --no-camera) camera=() ;;
    -h | --help) say "$USAGE" && exit ;;
    *) wrong_call "Unknown argument '$argument'. $USAGE" ;;
    esac
done
begin_changes
SYSTEM=$(this_system)
check_system
trap remove_unused_releases EXIT
mapfile -t base <"$KIT/wheels/$SYSTEM/apt-packages"
need_packages "$KIT" "${base[@]}" "${camera[@]}"

# Cameras, USB ones too, belong to the group video, and a stage's serial port to dialout.
make_account "$ACCOUNT" "$DATA" video render dialout
install -d -m 700 -o "$ACCOUNT" -g "$ACCOUNT" "$DATA"
[[ -e $SETTINGS ]] || put_file 644 "$SETTINGS" <"$KIT/system/settings"
install_release
tend_hotspot
tend_kiosk "$KIT"

if systemd_runs; then
    say "edge-screen is running at http://127.0.0.1:$(setting PORT)."
else
    say "edge-screen is installed, and starts at the next boot."
fi
say "Next, check the rig: sudo edge-screen doctor"
