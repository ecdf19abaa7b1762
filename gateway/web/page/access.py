"""Who may see the page and act through it."""

import hmac
import ipaddress
import socket
from urllib.parse import urlsplit

from gateway.config import read_secret
from gateway.config.web import Web
from gateway.errors import UsageError

SHORTEST_TOKEN = 16


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _host_name(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").rstrip(".")
    except ValueError:
        return ""


class Access:
    def __init__(self, settings: Web) -> None:
        self._token = read_secret(settings.token_file) if settings.token_file else None
        if self._token is None and not is_loopback(settings.host):
            raise UsageError("web.needs_token", host=settings.host)
        if self._token is not None and len(self._token) < SHORTEST_TOKEN:
            raise UsageError("web.short_token", path=str(settings.token_file), least=SHORTEST_TOKEN)
        own = socket.gethostname().lower()
        self._proxied = settings.hosts
        self._names = {settings.host, own, f"{own}.local", *settings.hosts}

    @property
    def needs_token(self) -> bool:
        return self._token is not None

    def knows_host(self, header: str) -> bool:
        """A strange name may be another site's, pointed at this box to read it through a browser."""
        name = _host_name(f"//{header}")
        return is_loopback(name) or (self.needs_token and (name in self._names or bool(_address(name))))

    def is_own_origin(self, origin: str, host_header: str) -> bool:
        own = (f"{scheme}://{host_header.lower()}" for scheme in ("http", "https"))
        # A proxy may send its upstream's address as the Host.
        return origin.lower() in own or origin.lower() in (f"https://{name}" for name in self._proxied)

    def is_token(self, given: str) -> bool:
        return self._token is not None and _same(given.strip(), self._token)

    @property
    def ticket(self) -> str:
        """What a browser keeps in place of the token. A new token ends every visit."""
        return hmac.new((self._token or "").encode(), b"slopegate page", "sha256").hexdigest()

    def is_ticket(self, given: str) -> bool:
        return _same(given, self.ticket)


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
