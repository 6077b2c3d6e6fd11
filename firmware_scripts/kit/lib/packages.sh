# shellcheck shell=bash disable=SC2034
# The apt packages that a rig needs, fetching them into a kit, and installing them with no network.

CAMERA_PACKAGES=(python3-picamera2)
# Bookworm's cage exits at once without Xwayland, and does not depend on it.
KIOSK_PACKAGES=(cage xwayland chromium fonts-dejavu-core kbd libpam-systemd)
HOTSPOT_PACKAGES=(network-manager dnsmasq-base wpasupplicant)
READ_ONLY_PACKAGES=(overlayroot)
# The first that can give up on a camera that hangs.
OLDEST_PICAMERA2=0.3.20
# On every fresh card, and tied to that card's libcamera through a library with a numbered name.
TIED_TO_LIBCAMERA=rpicam-apps-lite
# Such as libcamera0.5, which has to go when libcamera0.7 comes. Nothing else is ever removed.
NUMBERED_LIBRARY='^lib.*[0-9](t64)?(:.*)?$'

missing_packages() {
    local package state version
    for package; do
        read -r state version < <(
            dpkg-query --show --showformat '${db:Status-Status} ${Version}\n' "$package" 2>/dev/null
        ) || true
        if [[ $state != installed ]]; then
            say "$package"
        elif [[ $package == python3-picamera2 ]] &&
            dpkg --compare-versions "$version" lt "$OLDEST_PICAMERA2"; then
            # picamera2 does not declare which libcamera it needs.
            printf '%s\n' "$package" python3-libcamera
        fi
    done
}

# need_packages KIT PACKAGE... KIT may be empty.
need_packages() {
    local debs missing noted=
    debs=$1/debs/$(this_system)
    mapfile -t missing < <(missing_packages "${@:2}")
    ((${#missing[@]})) || return 0
    if [[ -n $1 && -f $debs/Packages ]]; then
        say "Installing ${missing[*]} from the kit."
        install_debs "$debs" "${missing[@]}" || true
        mapfile -t missing < <(missing_packages "${@:2}")
        ((${#missing[@]})) || return 0
    fi
    if [[ -n $1 ]] && note_rig "$debs" 2>/dev/null; then
        noted=" The kit has noted what this rig has, so that script fetches all that it lacks."
    fi
    die "These apt packages are missing: ${missing[*]}." \
        "With a network, run 'sudo apt install --no-install-recommends ${missing[*]}'." \
        "Without one, run 'sudo bash fetch-packages.sh' in the kit on a Pi that has a network" \
        "and the same system ($(this_system)), and bring the kit back.$noted" \
        "For an extra, give its name to that script, and the kit to edge-screen-admin with --kit."
}

# The path of dpkg's list of the packages on this machine.
own_status() { apt-config shell path Dir::State::status/f | cut -d "'" -f 2; }

# note_rig FOLDER. Leave that list in the kit, for fetch_debs.
note_rig() {
    local name
    name=$1/rigs/$(sha256sum <"$(own_status)" | cut -c 1-12)
    mkdir -p "$1/rigs" && cp "$(own_status)" "$name.partial" && sync "$name.partial" &&
        mv "$name.partial" "$name.status" && sync --file-system "$1"
}

# with_holders PACKAGE..., for the system that the caller's array `apt` describes to apt-get.
# Prints them, and each installed package that holds on to an old version of something they need.
# apt would remove those. Once named they are updated instead, and it fails if they cannot be.
with_holders() {
    local wanted=("$@") plan holders
    while true; do
        if ! plan=$("${apt[@]}" install --simulate --no-install-recommends "${wanted[@]}"); then
            ((${#wanted[@]} == $#)) ||
                warn "These would have to be updated too, and not all can be: ${wanted[*]:$#}."
            return 1
        fi
        mapfile -t holders < <(sed -n 's/^Remv \([^ ]*\).*/\1/p' <<<"$plan" | grep -vE "$NUMBERED_LIBRARY")
        ((${#holders[@]})) || break
        wanted+=("${holders[@]}")
    done
    say "${wanted[*]}"
}

# install_debs FOLDER PACKAGE...
# The folder is apt's only source for this one call. The system's sources and lists stay as they are.
install_debs() (
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    mkdir -p "$scratch/lists/partial"
    # A stick's name may hold spaces, which a source line cannot.
    ln -s "$1" "$scratch/debs"
    say "deb [trusted=yes] copy:$scratch/debs ./" >"$scratch/sources.list"
    apt=(apt-get -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$scratch/lists" -o APT::Sandbox::User=root
        -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=)
    "${apt[@]}" update && names=$(with_holders "${@:2}") && read -ra wanted <<<"$names" &&
        DEBIAN_FRONTEND=noninteractive "${apt[@]}" install --yes --no-install-recommends "${wanted[@]}"
)

# fetch_debs FOLDER PACKAGE... Add to the folder what a rig needs to install them, and index it.
fetch_debs() (
    # Downloaded on this machine's own disk, because apt needs file locks and owners that FAT lacks.
    scratch=$(mktemp -d -p /var/tmp)
    trap 'rm -rf "$scratch"' EXIT
    mkdir -p "$scratch"/{lists,archives}/partial
    # With an empty status apt fetches every dependency, whatever this machine happens to have.
    touch "$scratch/status"
    apt=(apt-get -qq -o "Dir::State=$scratch" -o "Dir::State::status=$scratch/status"
        -o "Dir::Cache=$scratch" -o APT::Sandbox::User=root)
    download() { "${apt[@]}" install --yes --download-only --no-install-recommends "$@"; }
    "${apt[@]}" update || die "apt cannot reach its sources: check the network."
    download "${@:2}" ||
        die "apt could not fetch the packages: it needs a network, and Raspberry Pi OS for picamera2."

    # What an older card is likely to need besides, although this machine may be up to date.
    offered=$(apt-cache "${apt[@]:1}" pkgnames)
    if compgen -G "$scratch/archives/libcamera-ipa_*" >/dev/null &&
        grep -qx "$TIED_TO_LIBCAMERA" <<<"$offered"; then
        download "$TIED_TO_LIBCAMERA" || die "apt could not fetch $TIED_TO_LIBCAMERA."
    fi
    mapfile -t siblings < <(siblings_of "$scratch/archives" | grep -Fxf <(say "$offered"))
    if ((${#siblings[@]})); then
        (cd "$scratch/archives" && "${apt[@]}" download "${siblings[@]}") ||
            die "apt could not fetch ${siblings[*]}: check the network."
    fi
    # What this machine, and each rig that has failed to install from the kit, certainly needs.
    for status in "$(own_status)" "$1"/rigs/*.status; do
        [[ -f $status ]] || continue
        cp "$status" "$scratch/status"
        if names=$(with_holders "${@:2}") && read -ra wanted <<<"$names"; then
            download "${wanted[@]}" || die "apt could not fetch $names: check the network."
        else
            warn "The system that $status describes has a package that cannot be updated to suit" \
                "${*:2}. Install such a rig with a network, or on a fresh card."
        fi
    done

    mkdir -p "$1"
    for deb in "$scratch"/archives/*.deb; do
        # apt writes a version's colon as %3a, which it would decode again when reading the index.
        name=${deb##*/}
        cp "$deb" "$1/${name//%/_}"
    done
    (cd "$1" && index_debs) >"$1/Packages.partial"
    mv "$1/Packages.partial" "$1/Packages"
    sync --file-system "$1"
)

# siblings_of FOLDER. The packages on this machine, and not in the folder, that were built from
# the same source as one that is. Those often need each other's exact version.
siblings_of() {
    # shellcheck disable=SC2016 # dpkg expands it.
    local deb format='${source:Package} ${Package}\n' fetched
    fetched=$(for deb in "$1"/*.deb; do dpkg-deb --show --showformat "$format" "$deb"; done)
    dpkg-query --show --showformat "\${db:Status-Status} $format" |
        awk 'NR == FNR { source[$1]; package[$2]; next }
            $1 == "installed" && $2 in source && !($3 in package) { print $3 }' <(say "$fetched") -
}

# Print the index that makes the current folder's packages an apt source.
index_debs() {
    local deb
    for deb in *.deb; do
        dpkg-deb --field "$deb"
        printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' \
            "$deb" "$(stat -c %s "$deb")" "$(sha256sum <"$deb" | cut -d ' ' -f 1)"
    done
}

# list_debs KIT. Put its packages under its checksums, and so under its identity.
list_debs() (
    cd "$1" || exit
    {
        grep -v '^[0-9a-f]*  debs/' SHA256SUMS
        find debs -type f \( -name '[a-z0-9]*.deb' -o -name Packages \) -print0 | LC_ALL=C sort -z |
            xargs -0 sha256sum
    } >SHA256SUMS.partial
    sync SHA256SUMS.partial
    mv SHA256SUMS.partial SHA256SUMS
    sync --file-system .
)
