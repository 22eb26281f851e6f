"""Certificates that Go accepts, and that Python's defaults do not."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def serve_as_intermediate(tls: ssl.SSLContext, folder):
    """Give `tls` a certificate for loopback. The result is its authority's PEM, which is no root."""
    authority = trustme.CA().create_child_ca()
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    return authority.cert_pem.bytes()


def serve_without_extensions(tls: ssl.SSLContext, folder):
    """The same with a root, but with no key usage and no key identifiers, as older tools make them."""
    root_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    root_name, name = (x509.Name.from_rfc4514_string(text) for text in ("CN=root", "CN=server"))
    now, day = datetime.now(UTC), timedelta(days=1)

    def issue(subject, owner, extension):
        builder = x509.CertificateBuilder(
            root_name, subject, owner.public_key(), x509.random_serial_number(), now - day, now + day
        )
        signed = builder.add_extension(extension, critical=False).sign(root_key, hashes.SHA256())
        return signed.public_bytes(serialization.Encoding.PEM)

    own = issue(name, key, x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]))
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "server.pem").write_bytes(own + key.private_bytes(*form))
    tls.load_cert_chain(folder / "server.pem")
    return issue(root_name, root_key, x509.BasicConstraints(ca=True, path_length=None))


LENIENT = (serve_as_intermediate, serve_without_extensions)
