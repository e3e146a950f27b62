"""Keeps other sites' pages away from the console, and other sites' content out of it."""

import ipaddress
import os
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from flask import Request, Response
from werkzeug.exceptions import Forbidden

_FRAMING = "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
PAGE_POLICY = f"default-src 'self'; img-src 'self' data:; object-src 'none'; {_FRAMING}"
PRINT_POLICY = f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; {_FRAMING}"
"""A printable report carries its own style and pictures, and may run nothing."""
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": PAGE_POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Reach:
    """From where the console may be used."""

    is_open: bool = False
    """To other machines, which need the password."""
    names: frozenset[str] = frozenset({"localhost"})

    @classmethod
    def of(cls, address: str, names: Iterable[str]) -> "Reach":
        given = {name.lower().rstrip(".") for name in names}
        # A name on loopback means a proxy, and so other machines.
        if ipaddress.ip_address(address).is_loopback and not given:
            return cls()
        own = os.uname().nodename.lower()
        return cls(True, frozenset({"localhost", own, f"{own}.local", *given}))

    def knows(self, host: str) -> bool:
        """Another site can point a name of its own at this box, but not an address."""
        try:
            name = (urlsplit(f"//{host}").hostname or "").rstrip(".")
            return name in self.names or ipaddress.ip_address(name).is_loopback or self.is_open
        except ValueError:
            return False


def refuse_strangers(request: Request, reach: Reach) -> None:
    host, origin = request.headers.get("Host", "").lower(), request.headers.get("Origin")
    if not reach.knows(host):
        raise Forbidden("The console does not answer to that name. Use its address, or start it with --name.")
    is_reading = request.method in ("GET", "HEAD")
    # Browsers name the origin of every POST, so no token is needed, and Disarm works on a page of any age.
    has_own_origin = origin in (f"http://{host}", f"https://{host}") or (origin is None and is_reading)
    follows_link = is_reading and request.headers.get("Sec-Fetch-Dest") == "document"
    is_own_fetch = request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
    if not has_own_origin or not (is_own_fetch or follows_link):
        raise Forbidden("The console takes requests only from its own pages.")


def add_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response
