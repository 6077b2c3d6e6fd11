# shellcheck shell=bash
# The page, full screen on the rig's own display, from boot.

KIOSK_PAM=/etc/pam.d/edge-screen-kiosk
# How long a kiosk must have run to count as up. One that cannot start runs for a moment at every
# try, and Chromium may take some seconds on a Pi before it fails.
KIOSK_SETTLES_S=20

# kiosk_on KIT
kiosk_on() {
    local console problem
    if [[ -e $UNITS/display-manager.service && $(systemctl get-default) == graphical.target ]]; then
        die "The desktop has the display:" \
            "run 'sudo systemctl set-default multi-user.target', reboot, and try again."
    fi
    need_packages "$1" "${KIOSK_PACKAGES[@]}"
    # An account of its own, so that the browser cannot read the results' files.
    make_account edge-kiosk /run/edge-kiosk video render
    put_file 644 "$KIOSK_PAM" <"$PREFIX/current/system/kiosk.pam"
    put_file 644 "$UNITS/$KIOSK_SERVICE" <"$PREFIX/current/system/$KIOSK_SERVICE"
    systemctl --quiet enable "$KIOSK_SERVICE"
    if systemd_runs; then
        say "Starting the kiosk, and watching it for $KIOSK_SETTLES_S seconds."
        console=$(fgconsole 2>/dev/null || true)
        if ! problem=$(restart_kiosk); then
            # Left on, it would take the display from the login prompt at every try.
            kiosk_off >/dev/null
            if [[ -n $console ]]; then chvt "$console" || true; fi
            journalctl --no-pager --quiet --lines 15 --identifier edge-screen-kiosk >&2 || true
            die "The kiosk $problem, so it is off again. Check the screen's cable, and try again."
        fi
    fi
    say "The kiosk is on. Ctrl+Alt+F1 gives a login prompt, and Ctrl+Alt+F7 the page."
}

kiosk_is_on() { [[ -e $UNITS/$KIOSK_SERVICE ]]; }

kiosk_property() { systemctl show --property "$1" --value "$KIOSK_SERVICE"; }

restart_kiosk() {
    # A failure to start shows in the watching.
    systemctl restart "$KIOSK_SERVICE" 2>/dev/null || true
    kiosk_stays_up
}

# Waits until it has run for long enough. If it does not, this prints the trouble and fails.
kiosk_stays_up() {
    local process age
    process=$(kiosk_property MainPID)
    while [[ $process != 0 && $(kiosk_property MainPID) == "$process" ]]; do
        age=$(ps -o etimes= -p "$process") || break
        ((age < KIOSK_SETTLES_S)) || return 0
        sleep 1
    done
    if [[ $(kiosk_property ActiveState) == inactive ]]; then say "is not running"; else say "keeps stopping"; fi
    return 1
}

# For `status`. It fails if the kiosk is on and not up.
kiosk_state() {
    local problem missing
    kiosk_is_on || { say off && return; }
    missing=$(missing_packages "${KIOSK_PACKAGES[@]}" | xargs)
    if [[ -n $missing ]]; then
        say "on, but it lacks $missing: run 'sudo edge-screen-admin --kit FOLDER kiosk on'"
        return 1
    elif ! systemd_runs; then
        say "on from the next boot"
    elif problem=$(kiosk_stays_up); then
        say "on, and running"
    else
        say "on, but it $problem: 'journalctl -t edge-screen-kiosk' says why"
        return 1
    fi
}

# tend_kiosk KIT, after an update, which a kiosk in trouble does not fail.
tend_kiosk() {
    local state
    kiosk_is_on || return 0
    if [[ -n $(missing_packages "${KIOSK_PACKAGES[@]}") ]] &&
        (need_packages "$1" "${KIOSK_PACKAGES[@]}") && systemd_runs; then
        restart_kiosk >/dev/null || true
    fi
    state=$(kiosk_state) || warn "The kiosk is $state."
}

kiosk_off() {
    if kiosk_is_on; then
        if systemd_runs; then systemctl stop "$KIOSK_SERVICE"; fi
        systemctl --quiet disable "$KIOSK_SERVICE"
        rm -f "$UNITS/$KIOSK_SERVICE" "$KIOSK_PAM"
    fi
    say "The kiosk is off."
}
