# shellcheck shell=bash
# The serial ports to which a motorised stage may be wired.

DEVICES=/dev
CONSOLES=/proc/consoles

# For `status`: each port, and what keeps the service from it.
port_states() {
    local port states=
    for port in "$DEVICES"/{ttyACM*,ttyUSB*,ttyAMA0,serial0}; do
        [[ -e $port ]] || continue
        states+=", $port"
        # The kernel's messages and a login prompt would reach a stage as commands.
        if grep -qs "^$(basename "$(realpath "$port")") " "$CONSOLES"; then
            states+=" (a login console: not for a stage)"
        elif ! (cd / && become_service test -r "$port" -a -w "$port"); then
            states+=" (closed to the service)"
        fi
    done
    states=${states#, }
    say "${states:-none}"
}
