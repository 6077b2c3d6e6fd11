#!/bin/bash
# Add apt packages to this kit, for rigs that never have a network.
set -euo pipefail
KIT=$(dirname "$(realpath "$0")")
# shellcheck source=lib/common.sh
source "$KIT/lib/common.sh"
# shellcheck source=lib/packages.sh
source "$KIT/lib/packages.sh"

USAGE="Usage: sudo bash fetch-packages.sh [--no-camera] [kiosk] [hotspot] [read-only]

Run it on a Pi that has a network and the same Raspberry Pi OS as the rigs. It installs nothing.
Name the extras that the rigs will use, and their packages are fetched too."

camera=("${CAMERA_PACKAGES[@]}")
extras=()
for argument; do
    case $argument in
    --no-camera) camera=() ;;
    kiosk) extras+=("${KIOSK_PACKAGES[@]}") ;;
    hotspot) extras+=("${HOTSPOT_PACKAGES[@]}") ;;
    read-only) extras+=("${READ_ONLY_PACKAGES[@]}") ;;
    -h | --help) say "$USAGE" && exit ;;
    *) wrong_call "Unknown argument '$argument'. $USAGE" ;;
    esac
done
need_root
system=$(this_system)
[[ -d $KIT/wheels/$system ]] || die "This machine is $system, which the kit was not built for."
mapfile -t base <"$KIT/wheels/$system/apt-packages"

debs=$KIT/debs/$system
fetch_debs "$debs" "${base[@]}" "${camera[@]}" "${extras[@]}"
say "The kit now holds $(grep -c '^Package:' "$debs/Packages") apt packages for $system."
list_debs "$KIT"
say "Its identity is now: $(kit_identity "$KIT" | cut -c 1-32 | fold -w 4 | xargs)"
