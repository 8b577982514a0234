"""mitmproxy, set up once for a process and without its listeners. Importing this takes most of a second."""

import ssl
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mitmproxy import certs, options
from mitmproxy.addons import proxyserver, tlsconfig
from mitmproxy.master import Master

from proveout_gateway.bodies import MAX_BODY_BYTES


class Engine:
    def __init__(self, environment: Mapping[str, str]) -> None:
        master = Master(options.Options())
        master._legacy_log_events.uninstall()
        self.tls = tlsconfig.TlsConfig()
        master.addons.add(proxyserver.Proxyserver(), self.tls)
        system = ssl.get_default_verify_paths()
        master.options.update(
            http2=False,
            # A model may think for longer than mitmproxy's ten minutes. The run's own clock bounds every connection.
            tcp_timeout=7 * 24 * 3600,
            ssl_verify_upstream_trusted_ca=environment.get("SSL_CERT_FILE") or system.cafile,
            ssl_verify_upstream_trusted_confdir=environment.get("SSL_CERT_DIR") or None,
        )
        self.options = master.options
        # Made anew for each process and never written down, so there is no key to steal or to keep trusting.
        key, authority = certs.create_ca("Proveout", "Proveout gateway", key_size=2048)
        with tempfile.TemporaryDirectory() as folder:
            parameters = certs.CertStore.load_dhparam(Path(folder, "dhparam.pem"))
        self.tls.certstore = certs.CertStore(key, certs.Cert(authority), None, b"", parameters)
        self.authority_pem = certs.Cert(authority).to_pem().decode()


class ConnectionOptions:
    """mitmproxy has one set of options for all connections, but these two depend on the request."""

    def __init__(self, shared: options.Options) -> None:
        self._shared = shared
        self.connection_strategy = "eager"
        self.body_size_limit: str | None = None

    def hold_bodies(self, *, held: bool) -> None:
        self.body_size_limit = str(MAX_BODY_BYTES) if held else None

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, value := getattr(self._shared, name))
        return value
