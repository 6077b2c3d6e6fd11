"""The certificate that other machines are served with: the user's, or one that is made here."""

import socket
import ssl
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from edge.base.durable import make_folder, write_atomically
from edge.base.errors import CallError

# It holds the private key too, so that the two are written in one step.
OWN_FILE = "tls.pem"
# Fixed, because a rig's clock may be years out when this is made. People trust its fingerprint.
VALID_FROM, VALID_UNTIL = datetime(2000, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Certificate:
    """`fingerprint` is its SHA-256, as browsers show it."""

    context: ssl.SSLContext
    fingerprint: str


def given_certificate(chain: Path, key: Path | None) -> Certificate:
    try:
        return _load(chain, key)
    except (OSError, ValueError) as error:
        raise CallError(
            f"{chain} cannot be used for TLS ({error}): give a certificate and its own key, both"
            " as PEM, and the key without a passphrase."
        ) from error


def own_certificate(data_folder: Path) -> Certificate:
    """Made once, so that a browser that has accepted it goes on doing so, and again if damaged."""
    path = data_folder / OWN_FILE
    with suppress(FileNotFoundError, ssl.SSLError, ValueError):
        return _load(path, None)
    make_folder(data_folder)
    write_atomically(path, _self_signed(), private=True)
    return _load(path, None)


def _load(chain: Path, key: Path | None) -> Certificate:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    # With no password given, OpenSSL would wait for one at the terminal.
    context.load_cert_chain(chain, key, password=b"")
    digest = x509.load_pem_x509_certificates(chain.read_bytes())[0].fingerprint(hashes.SHA256())
    return Certificate(context, digest.hex(" ").upper())


def _self_signed() -> bytes:
    key, host = ec.generate_private_key(ec.SECP256R1()), socket.gethostname()
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "edge-screen")])
    hosts = [x509.DNSName(each) for each in ("localhost", host, f"{host}.local") if each.isascii()]
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), x509.random_serial_number(), VALID_FROM, VALID_UNTIL
        )
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(pem) + private
