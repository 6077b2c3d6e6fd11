# shellcheck shell=bash
# A throwaway Debian root of any architecture, and running commands in it with no network.
# It needs root on a Debian machine, and changes nothing outside the folders that it is given.

# What Raspberry Pi OS Lite has and the installer uses.
ROOT_PACKAGES=('?essential' apt mawk passwd mount procps iproute2 systemd python3 python3-numpy)

die() {
    printf 'Error: %s\n' "$*" >&2
    exit 1
}

# make_root SYSTEM FOLDER [PACKAGE...], with SYSTEM as bookworm-arm64. A finished root is reused.
# The packages are only unpacked: running their scripts under emulation takes many minutes.
make_root() {
    local suite=${1%-*} architecture=${1#*-} root=$2 apt=$2.apt archive options deb name
    [[ -e $root/var/lib/dpkg/status ]] && return
    # shellcheck disable=SC2016 # apt expands it.
    archive=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    [[ -n $archive ]] || die "apt knows no Debian archive: run 'apt-get update' on a Debian machine."
    rm -rf "$root" "$apt"
    mkdir -p "$apt"/{lists,archives}/partial "$root"/usr/{bin,sbin,lib,lib64}
    touch "$apt/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $archive $suite main" \
        >"$apt/sources.list"
    options=(-qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State=$apt" -o "Dir::State::status=$apt/status" -o "Dir::Cache=$apt"
        -o APT::Sandbox::User=root)
    apt-get "${options[@]}" update --error-on=any
    apt-get "${options[@]}" install --yes --download-only --no-install-recommends \
        "${ROOT_PACKAGES[@]}" "${@:3}"

    for name in bin sbin lib lib64; do ln -s "usr/$name" "$root/$name"; done
    mkdir -p "$root/var/lib/dpkg/info"
    for deb in "$apt"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$deb" | tar -xv --keep-directory-symlink -C "$root" |
            sed 's|^\.||; s|/$||; s|^$|/.|' >"$root/var/lib/dpkg/info/$(dpkg-deb --field "$deb" Package).list"
        printf '%s\nStatus: install ok installed\n\n' "$(dpkg-deb --field "$deb")" >>"$apt/status"
    done
    finish_root "$root"
    mv "$apt/status" "$root/var/lib/dpkg/status"
    rm -rf "$apt"
}

# The few things that the packages' scripts would have done and that the checks depend on.
finish_root() {
    local library
    cp "$1/usr/share/base-passwd/passwd.master" "$1/etc/passwd"
    cp "$1/usr/share/base-passwd/group.master" "$1/etc/group"
    printf '127.0.0.1 localhost\n' >"$1/etc/hosts"
    touch "$1/etc/fstab" "$1/etc/machine-id"
    mkdir -p "$1"/{media,mnt,opt}
    rm -rf "$1/var/run"
    ln -s ../run "$1/var/run"
    ln -s mawk "$1/usr/bin/awk"
    for library in "$1"/usr/lib/*/{blas,lapack}/*.so.3; do
        ln -sr "$library" "$(dirname "$library")/.."
    done
}

# in_namespaces FUNCTION ARGUMENT... Users map to themselves, but root has no power over the machine,
# and the mounts, processes, network and emulator registration all end with the function.
in_namespaces() (
    # shellcheck disable=SC2016 # The inner shell expands these.
    unshare --user bash -c 'until [[ $(id -u) == 0 ]]; do sleep 0.1; done; exec "$@"' - \
        unshare --mount --net --uts --ipc --cgroup --pid --fork --kill-child \
        bash -euo pipefail -c 'source "$0"; "$@"' "${BASH_SOURCE[0]}" "$@" <&0 &
    child=$!
    # unshare and a namespace's first process ignore gentler signals, and would outlive the check.
    trap 'kill -KILL $(ps -o pid= --ppid "$child") "$child"' INT TERM HUP
    while [[ $(readlink "/proc/$child/ns/user") == "$(readlink /proc/self/ns/user)" ]]; do sleep 0.1; done
    echo "0 0 65536" >"/proc/$child/gid_map"
    echo "0 0 65536" >"/proc/$child/uid_map"
    wait "$child"
)

# enter_root ROOT KITS COMMAND..., within in_namespaces. The folder KITS appears at /mnt, as a stick
# would: nothing on it can be executed.
enter_root() {
    local root=$1 device
    mount --bind "$root" "$root"
    mount -t proc proc "$root/proc"
    mount -t sysfs -o ro sysfs "$root/sys"
    mount -t tmpfs -o mode=755 tmpfs "$root/dev"
    for device in null zero full random urandom tty; do
        touch "$root/dev/$device"
        mount --bind "/dev/$device" "$root/dev/$device"
    done
    ln -s /proc/self/fd "$root/dev/fd"
    mount --bind -o ro,noexec "$2" "$root/mnt"
    if [[ -d $root/usr/lib/aarch64-linux-gnu ]]; then emulate aarch64 "$root"; fi
    if [[ -d $root/usr/lib/arm-linux-gnueabihf ]]; then emulate arm "$root"; fi
    cd "$root" || exit
    # Not a chroot, in which systemctl would refuse to talk to systemd.
    pivot_root . media
    exec env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin LANG=C.UTF-8 container=check \
        QEMU_CPU="${QEMU_CPU-}" /bin/sh -c 'umount -l /media && ip link set lo up && exec "$@"' - "${@:3}"
}

# Make Arm programs run, and look like a Raspberry Pi 4's four Cortex-A72 cores to XNNPACK.
emulate() {
    local core
    if [[ $1 == aarch64 ]]; then QEMU_CPU=cortex-a72; else QEMU_CPU=max; fi
    # Linux 6.7 gives each user namespace its own table. Before that, qemu-user-static's entry serves.
    if mount -t binfmt_misc none "$2/proc/sys/fs/binfmt_misc" 2>/dev/null; then
        cat "/usr/lib/binfmt.d/qemu-$1.conf" >"$2/proc/sys/fs/binfmt_misc/register"
    fi
    for core in 0 1 2 3; do
        printf '%s\t: %s\n' processor "$core" Features 'fp asimd evtstrm crc32 cpuid' \
            'CPU implementer' 0x41 'CPU architecture' 8 'CPU variant' 0x0 'CPU part' 0xd08 \
            'CPU revision' 3
        echo
    done >"$2/dev/cpuinfo"
    mount --bind "$2/dev/cpuinfo" "$2/proc/cpuinfo"
}
