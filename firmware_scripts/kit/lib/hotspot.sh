# shellcheck shell=bash
# A Wi-Fi network of the rig's own, through NetworkManager, for a tablet or a laptop.

HOTSPOT=edge-screen-hotspot
HOTSPOT_PROFILE=/etc/NetworkManager/system-connections/$HOTSPOT.nmconnection
HOTSPOT_ADDRESS=10.42.0.1

# random_text LENGTH, from 31 signs that cannot be misread: about 5 bits each.
random_text() {
    local pool
    pool=$(head -c 4096 /dev/urandom | LC_ALL=C tr -dc 'a-hjkmnp-z2-9')
    say "${pool:0:$1}"
}

# WPA2 with CCMP only. Protected management frames are off (1), as the Pi's Wi-Fi firmware is
# reported to refuse clients with them. The priority beats any network that the Pi once joined.
hotspot_profile() {
    cat <<EOF
[connection]
id=$HOTSPOT
uuid=$(cat /proc/sys/kernel/random/uuid)
type=wifi
autoconnect=true
autoconnect-priority=100

[wifi]
mode=ap
band=bg
ssid=edge-screen-$(random_text 4)

[wifi-security]
key-mgmt=wpa-psk
proto=rsn;
pairwise=ccmp;
group=ccmp;
pmf=1
psk=$(random_text 4)-$(random_text 4)-$(random_text 4)-$(random_text 4)

[ipv4]
method=shared
address1=$HOTSPOT_ADDRESS/24

[ipv6]
method=disabled
EOF
}

hotspot_is_on() { [[ -e $HOTSPOT_PROFILE ]]; }

# serve_hotspot ADDRESS/PREFIX, or nothing for none. The rig's other networks are not served.
serve_hotspot() {
    if serves_hotspot_everywhere; then change_setting HOST 127.0.0.1; fi
    change_setting EDGE_SCREEN_HOTSPOT "$1"
}

# As the hotspot of release 0.2.0 left the settings.
serves_hotspot_everywhere() {
    hotspot_is_on && [[ $(setting HOST) == 0.0.0.0 ]] && ! grep -q ^EDGE_SCREEN_HOTSPOT= "$SETTINGS"
}

# After an update, since the release that a failed one returns to needs the old setting.
tend_hotspot() {
    serves_hotspot_everywhere || return 0
    serve_hotspot "$HOTSPOT_ADDRESS/24"
    restart_service || die "The service does not start: 'journalctl -u edge-screen' says why."
    say "The page is now served to the hotspot and to this rig alone." \
        "For another network too, with https, set HOST=0.0.0.0 in $SETTINGS."
}

hotspot_show() {
    hotspot_is_on || die "The hotspot is off: 'sudo edge-screen-admin hotspot on COUNTRY' starts it."
    say "Network   $(sed -n 's/^ssid=//p' "$HOTSPOT_PROFILE")"
    say "Password  $(sed -n 's/^psk=//p' "$HOTSPOT_PROFILE")"
    say "Page      http://$HOTSPOT_ADDRESS:$(setting PORT)"
    say "Everyone must log in to the page. 'sudo edge-screen user add NAME' makes an account."
}

# hotspot_on KIT COUNTRY. A password that exists is kept.
hotspot_on() {
    [[ $2 =~ ^[A-Za-z]{2}$ ]] ||
        wrong_call "Name the country by its two letters, as in 'hotspot on KE': it sets the legal channels."
    need_packages "$1" "${HOTSPOT_PACKAGES[@]}"
    # Raspberry Pi OS keeps the radio blocked until it knows the country.
    if command -v raspi-config >/dev/null; then
        raspi-config nonint do_wifi_country "${2^^}" || die "The Wi-Fi country could not be set to ${2^^}."
    fi
    serve_hotspot "$HOTSPOT_ADDRESS/24"
    hotspot_is_on || hotspot_profile | put_file 600 "$HOTSPOT_PROFILE"
    # Shown first, because starting the hotspot ends an SSH session that came over Wi-Fi.
    hotspot_show
    trap '' HUP
    restart_service || die "The service does not start: 'journalctl -u edge-screen' says why."
    if systemd_runs && ! { nmcli radio wifi on && nmcli connection load "$HOTSPOT_PROFILE" &&
        nmcli connection up "$HOTSPOT" >/dev/null; }; then
        hotspot_off
        die "NetworkManager could not start the hotspot: 'nmcli device' must list a Wi-Fi device."
    fi
}

hotspot_off() {
    if hotspot_is_on; then
        trap '' HUP
        serve_hotspot ""
        restart_service || true
        rm "$HOTSPOT_PROFILE"
        if systemd_runs; then nmcli connection reload || true; fi
    fi
    say "The hotspot is off."
}
