# shellcheck shell=bash
# All that the service may ask of root. It sends one line, and gets one word back: `ok`, or why not.
# The other end is edge/station/root_side.py.
#
#   clock SECONDS          since 1970, in UTC       shutdown    restart
#   zone NAME              such as Africa/Nairobi   unprotect   protect
#   update IDENTITY FOLDER                          rollback RELEASE

ZONES=/usr/share/zoneinfo
# For the page that says what happens next to reach the browser.
GRACE_S=4

answer_request() {
    local LC_ALL=C line
    local clock='^clock ([1-4][0-9]{9})$' zone='^zone ([A-Za-z]+(/[A-Za-z0-9_+-]+){0,2})$'
    local update='^update ([0-9a-f]{64}) (/[^[:cntrl:]]+)$' rollback='^rollback ([A-Za-z0-9.+_-]+)$'
    if ! IFS= read -r -t 10 -n 2000 line || ((${#line} == 2000)); then refuse unknown; fi
    # A caller that has gone must not end a change halfway.
    trap '' PIPE
    case $line in
    shutdown) no_change_under_way && switch_power poweroff ;;
    restart) no_change_under_way && switch_power reboot ;;
    unprotect) no_change_under_way && unprotect ;;
    protect) no_change_under_way && protect ;;
    *)
        if [[ $line =~ $clock ]]; then
            set_clock "${BASH_REMATCH[1]}"
        elif [[ $line =~ $zone ]]; then
            set_zone "${BASH_REMATCH[1]}"
        elif [[ $line =~ $update ]]; then
            update_from "${BASH_REMATCH[2]}" "${BASH_REMATCH[1]}"
        elif [[ $line =~ $rollback ]]; then
            go_back_to "${BASH_REMATCH[1]}"
        else
            refuse unknown
        fi
        ;;
    esac
}

# The service hears nothing after the answer.
answer() {
    say "$1" || true
    exec </dev/null >&2
}

refuse() {
    answer "$1"
    die "The request was refused: $1."
}

# It holds the pages' lock from here on, and looks at that of the installer and edge-screen-admin.
no_change_under_way() {
    exec 8>"$RUN/edge-screen-root.lock"
    if ! flock --nonblock 8 || ! flock --nonblock "$ADMIN_LOCK" true; then refuse busy; fi
}

switch_power() {
    answer ok
    sleep "$GRACE_S"
    sync
    systemctl "$1"
}

# timedatectl, unlike date, sets a battery clock too. It refuses while network time is on, and for
# a moment after that has been turned off.
set_clock() {
    local began=$SECONDS network tries
    network=$(timedatectl show --property NTP --value) || refuse failed
    if [[ $network == yes ]]; then timedatectl set-ntp false >&2 || refuse failed; fi
    for ((tries = 5; tries > 0; tries--)); do
        timedatectl set-time "@$(($1 + SECONDS - began))" >&2 && break
        sleep 1
    done
    if [[ $network == yes ]]; then timedatectl set-ntp true >&2 || true; fi
    ((tries)) || refuse failed
    # edge/base/clock.py trusts the clock while this is there, which is until the next boot.
    touch "$RUN/edge-screen-clock-set"
    # A Pi with no battery clock starts from the time that this last saved.
    if command -v fake-hwclock >/dev/null; then fake-hwclock save force >&2 || true; fi
    answer ok
}

set_zone() {
    [[ -f $ZONES/$1 ]] || refuse unknown
    if root_is_overlaid; then refuse read-only; fi
    timedatectl set-timezone "$1" >&2 || refuse failed
    answer ok
}

# A read-only root takes no update. The note lets the page ask for the protection to be put back.
unprotect() {
    root_is_overlaid || refuse unknown
    "$PREFIX/current/bin/edge-screen-admin" read-only off >&2 || refuse failed
    touch "$BOOT/$UNPROTECTED"
    switch_power reboot
}

protect() {
    [[ -e $BOOT/$UNPROTECTED ]] || refuse unknown
    "$PREFIX/current/bin/edge-screen-admin" read-only on >&2 || refuse failed
    switch_power reboot
}
