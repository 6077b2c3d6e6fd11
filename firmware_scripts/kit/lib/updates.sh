# shellcheck shell=bash
# An update or a rollback that was asked for on the page. Either restarts the service, so the
# outcome is left in $PREFIX/last-change, which edge/station/software.py reads.

STICKS=(/media /run/media)
# What a release needs besides, as in install.sh.
SPARE_MB=600

# note_change STATE
note_change() {
    say "$1 $CHANGE $(date --utc +%FT%TZ)" | put_file 644 "$PREFIX/last-change"
}

# begin_change "update IDENTITY" or "rollback RELEASE". Whatever ends it, $OUTCOME is noted.
begin_change() {
    CHANGE=$1 OUTCOME=failed
    no_change_under_way
    if root_is_overlaid; then refuse read-only; fi
    # Without this process, a note that says `running` is of a change that was cut off.
    say "$$" >"$RUN/edge-screen-root.pid"
    trap 'rm -rf "$PREFIX/incoming"; note_change "$OUTCOME"; rm -f "$RUN/edge-screen-root.pid"' EXIT
    : >"$PREFIX/last-change.log"
    note_change running
    answer ok
    exec >>"$PREFIX/last-change.log" 2>&1
}

# give_up OUTCOME MESSAGE
give_up() {
    OUTCOME=$1
    die "$2"
}

is_on_a_stick() {
    local place
    for place in "${STICKS[@]}"; do
        [[ $1 != "$place"/* ]] || return 0
    done
    return 1
}

# With the service's rights, so that a link on the stick cannot make root read anything for it.
from_stick() (
    cd / && become_service timeout 600 head --bytes "$2" -- "$1"
)

room_in_prefix() { say $(($(df --block-size=1 --output=avail "$PREFIX" | tail -n 1) - SPARE_MB * 2 ** 20)); }

# copy_kit FOLDER IDENTITY COPY. Only the copy is checked and used, since a stick can change.
# It holds the files that the checksums list and no other, so the identity covers all that runs.
copy_kit() {
    local line name room listed='^[0-9a-f]{64}  ([A-Za-z0-9_][A-Za-z0-9_.+~@/-]*)$'
    local unreadable="The stick was pulled out, or a file of the kit is missing."
    rm -rf "$3"
    install -d -m 700 "$3"
    from_stick "$1/SHA256SUMS" 1000000 >"$3/SHA256SUMS" || give_up unreadable "$unreadable"
    [[ $(kit_identity "$3") == "$2" ]] || give_up changed "This is not the kit that was shown."
    while IFS= read -r line || [[ -n $line ]]; do
        [[ $line =~ $listed && $line != */.* && $line != *'  SHA256SUMS' ]] ||
            give_up damaged "The kit's list of files is malformed."
        name=${BASH_REMATCH[1]} room=$(room_in_prefix)
        ((room > 0)) || give_up no-room "Too little is free in $PREFIX."
        mkdir -p "$(dirname "$3/$name")"
        from_stick "$1/$name" "$room" </dev/null >"$3/$name" || give_up unreadable "$unreadable"
    done <"$3/SHA256SUMS"
    (($(room_in_prefix) > 0)) || give_up no-room "Too little is free in $PREFIX."
    (cd "$3" && sha256sum --check --quiet --strict SHA256SUMS) ||
        give_up damaged "The kit does not match its checksums."
}

# update_from FOLDER IDENTITY
update_from() {
    local folder options=()
    folder=$(timeout 10 realpath --canonicalize-existing --quiet -- "$1") || refuse no-kit
    is_on_a_stick "$folder" || refuse no-kit
    begin_change "update $2"
    copy_kit "$folder" "$2" "$PREFIX/incoming"
    dpkg-query --show --showformat '${db:Status-Status}\n' "${CAMERA_PACKAGES[@]}" 2>/dev/null |
        grep -qx installed || options=(--no-camera)
    bash "$PREFIX/incoming/install.sh" "${options[@]}" 8>&-
    OUTCOME="done"
}

# go_back_to RELEASE. It is named, so that asking twice does not go back and forth.
go_back_to() {
    local previous
    previous=$(previous_release)
    [[ -n $previous && $(release_name "$previous") == "$1" ]] || refuse no-release
    begin_change "rollback $1"
    reads_results "$previous" || give_up outgrown "$1 cannot read the stored results."
    "$PREFIX/current/bin/edge-screen-admin" rollback 8>&-
    OUTCOME="done"
}
