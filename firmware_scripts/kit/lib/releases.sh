# shellcheck shell=bash
# Releases lie side by side in $PREFIX/releases. The link $PREFIX/current names the one that runs,
# and that one's own link `previous` names the one before it, so one rename is the whole switch.

USB_RULES=/etc/udev/rules.d/90-edge-screen-usb.rules
COMMANDS=/usr/local/bin

current_release() { realpath --canonicalize-existing --quiet "$PREFIX/current" || true; }

previous_release() { realpath --canonicalize-existing --quiet "$PREFIX/current/previous" || true; }

release_name() { basename "${1%.*}"; }

# Whether RELEASE works on this machine, tried as the service's user and away from the results.
passes_trial() (
    cd / && become_service "$1/venv/bin/python" -I "$1/lib/trial.py"
)

# False once a later release has moved the store to a newer layout.
reads_results() (
    cd / && become_service "$1/venv/bin/edge-screen" list --json >/dev/null
)

# Make RELEASE current, with its units and commands.
point_at() {
    local command unit
    put_link "$1" "$PREFIX/current"
    put_file 644 "$UNITS/$SERVICE" <"$1/system/$SERVICE"
    for unit in "${ROOT_UNITS[@]}"; do
        # An update that fails may return to a release that has none.
        if [[ -e $1/system/$unit ]]; then put_file 644 "$UNITS/$unit" <"$1/system/$unit"; fi
    done
    if [[ -e $UNITS/$KIOSK_SERVICE ]]; then
        put_file 644 "$UNITS/$KIOSK_SERVICE" <"$1/system/$KIOSK_SERVICE"
    fi
    put_file 644 "$USB_RULES" <"$1/system/${USB_RULES##*/}"
    mkdir -p "$COMMANDS"
    for command in edge-screen edge-screen-admin; do
        put_link "$PREFIX/current/bin/$command" "$COMMANDS/$command"
    done
    systemctl --quiet enable "$SERVICE"
}

# Switch to RELEASE, and back again if the service does not come up on it or cannot read the results.
switch_to() {
    local old
    old=$(current_release)
    point_at "$1"
    if restart_service && reads_results "$1"; then return; fi
    local log="'journalctl -u edge-screen' says why."
    [[ -n $old && $old != "$1" ]] || die "The service does not start: $log"
    reads_results "$old" ||
        die "The service does not start, and the release before cannot read the results." \
            "They are untouched in $DATA. $log"
    point_at "$old"
    restart_service || die "The service starts on neither release: $log"
    die "The service did not start on $(release_name "$1"), so $(release_name "$old")" \
        "is running again. $log"
}

# Also clears away what an interrupted installation left.
remove_unused_releases() {
    local release current previous
    current=$(current_release)
    previous=$(previous_release)
    for release in "$PREFIX"/releases/*; do
        release=$(realpath --canonicalize-missing "$release")
        [[ $release == "$current" || $release == "$previous" ]] || rm -rf "$release"
    done
}

roll_back() {
    local previous
    previous=$(previous_release)
    [[ -n $previous ]] || die "There is no earlier release to go back to."
    passes_trial "$previous" || die "$(release_name "$previous") does not work here. Nothing was changed."
    reads_results "$previous" ||
        die "$(release_name "$previous") cannot read the stored results. Nothing was changed."
    put_link "$(current_release)" "$previous/previous"
    switch_to "$previous"
    say "Rolled back to $(release_name "$previous"). Rolling back again undoes this."
}

# The account stays, because it owns the results.
uninstall() {
    if systemd_runs; then systemctl stop "$SERVICE" "${ROOT_UNITS[0]}" || true; fi
    systemctl --quiet disable "$SERVICE" || true
    rm -f "$UNITS/$SERVICE" "${ROOT_UNITS[@]/#/$UNITS/}" "$USB_RULES" "$SETTINGS" \
        "$COMMANDS"/edge-screen{,-admin}
    rm -rf "$PREFIX"
    if systemd_runs; then systemctl daemon-reload; fi
    say "edge-screen is removed. Results, calibrations and installed bundles are kept in $DATA."
}
