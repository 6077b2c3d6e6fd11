"""How the server was started."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path

from edge.base.mounts import MOUNT_ROOTS
from edge.store.spool import spool_of
from edge.transfer.parcel import MAX_PARCEL_MB

# waitress takes in a whole request before the login is checked, so strangers get little room:
# enough for 64 megapixels uncompressed at 8 bits, which is 193 MB.
MAX_NETWORK_UPLOAD_MB = 200

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def is_loopback(host: str) -> bool:
    return ipaddress.ip_address(host).is_loopback if is_address(host) else host == "localhost"


@dataclass(frozen=True)
class Settings:
    """`hotspot` is this machine's address on its own Wi-Fi, which is served besides `host`.

    That and the `plain_networks` are encrypted by other means, and so need no TLS.
    """

    data_folder: Path
    host: str = "127.0.0.1"
    allowed_hosts: tuple[str, ...] = ()
    drive_roots: tuple[Path, ...] = MOUNT_ROOTS
    hotspot: ipaddress.IPv4Interface | None = None
    plain_networks: tuple[Network, ...] = ()
    tls_certificate: Path | None = None
    tls_key: Path | None = None

    @property
    def open_to_others(self) -> bool:
        """A further name on loopback means a proxy, behind which anyone may be."""
        return not is_loopback(self.host) or bool(self.allowed_hosts or self.hotspot)

    @property
    def allowed_names(self) -> set[str]:
        return {name.lower() for name in self.allowed_hosts}

    @property
    def offers_tls(self) -> bool:
        return not is_loopback(self.host) or self.tls_certificate is not None

    def may_be_plain(self, client: str) -> bool:
        """By the client's address, since Linux answers for the hotspot's on every network."""
        if not is_address(client):
            return False
        address = ipaddress.ip_address(client)
        networks = (*self.plain_networks, *([self.hotspot.network] if self.hotspot else []))
        return address.is_loopback or any(address in network for network in networks)

    @property
    def max_upload_mb(self) -> int:
        return MAX_NETWORK_UPLOAD_MB if self.open_to_others else MAX_PARCEL_MB

    @property
    def spool(self) -> Path:
        return spool_of(self.data_folder)
