# shellcheck shell=bash disable=SC2034
# Where things lie on a rig, and what all of its scripts need.

export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

PREFIX=/opt/edge-screen
DATA=/var/lib/edge-screen
SETTINGS=/etc/default/edge-screen
UNITS=/etc/systemd/system
RUN=/run
ADMIN_LOCK=$RUN/edge-screen-admin.lock
ACCOUNT=edge-screen
SERVICE=edge-screen.service
KIOSK_SERVICE=edge-screen-kiosk.service
ROOT_UNITS=(edge-screen-root.socket edge-screen-root@.service)

say() { printf '%s\n' "$*"; }

warn() { printf 'Warning: %s\n' "$*" >&2; }

die() {
    printf 'Error: %s\n' "$*" >&2
    exit 1
}

wrong_call() {
    printf 'Error: %s\n' "$*" >&2
    exit 2
}

need_root() { [[ $EUID == 0 ]] || wrong_call "Run this with sudo."; }

# For scripts that change the system: one at a time, and what they write is readable by the service.
begin_changes() {
    need_root
    umask 022
    exec 9>"$ADMIN_LOCK"
    flock --nonblock 9 || die "Another installation or change is under way: wait for it to end."
}

# False in a chroot, where an image is prepared and services start at its first boot.
systemd_runs() { [[ -d /run/systemd/system ]]; }

root_is_overlaid() { [[ $(findmnt --noheadings --output SOURCE / || true) == overlayroot ]]; }

need_lasting_root() {
    if root_is_overlaid; then
        die "The root is read-only, so this change would vanish at the next boot:" \
            "run 'sudo edge-screen-admin read-only off', reboot, and try again."
    fi
}

has_data_partition() { findmnt --fstab --mountpoint "$DATA" >/dev/null 2>&1; }

need_data_mounted() {
    if has_data_partition && ! mountpoint --quiet "$DATA"; then
        die "The data partition is not mounted at $DATA: plug its disk in and reboot."
    fi
}

# By dpkg's architecture, since 32-bit Raspberry Pi OS on a 64-bit kernel calls itself aarch64.
this_system() {
    say "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release | tr -d '"')-$(dpkg --print-architecture)"
}

# kit_identity KIT. The checksum of its list of checksums, which covers every file that is used.
kit_identity() { sha256sum <"$1/SHA256SUMS" | cut -c 1-64; }

# put_file MODE PATH <CONTENT. A power cut leaves the old content or the new.
put_file() {
    local partial
    mkdir -p "${2%/*}"
    partial=$(mktemp "${2%/*}/.partial.XXXXXX")
    cat >"$partial"
    chmod "$1" "$partial"
    sync "$partial"
    mv -T "$partial" "$2"
    sync "${2%/*}"
}

# put_link TARGET PATH, in one rename.
put_link() {
    ln -sfT "$1" "$2.partial"
    mv -T "$2.partial" "$2"
    sync "${2%/*}"
}

setting() { sed -n "s/^$1=//p" "$SETTINGS" | tail -n 1; }

change_setting() {
    local others
    others=$(grep -v "^$1=" "$SETTINGS" || true)
    printf '%s\n%s=%s\n' "$others" "$1" "$2" | put_file 644 "$SETTINGS"
}

# become_service [SETPRIV OPTION...] COMMAND... It replaces the shell that calls it.
become_service() {
    HOME=$DATA EDGE_SCREEN_DATA=$DATA \
        exec setpriv --reuid "$ACCOUNT" --regid "$ACCOUNT" --init-groups "$@"
}

# make_account NAME HOME GROUP... Groups that this system lacks are left out.
make_account() {
    local name=$1 home=$2 group
    shift 2
    getent passwd "$name" >/dev/null ||
        useradd --system --user-group --no-create-home --home-dir "$home" \
            --shell /usr/sbin/nologin "$name"
    for group; do
        if getent group "$group" >/dev/null; then usermod --append --groups "$group" "$name"; fi
    done
}

# Returns once the service has said that it is ready, and fails if it never does.
restart_service() {
    systemd_runs || return 0
    systemctl daemon-reload && systemctl restart "$SERVICE"
}
