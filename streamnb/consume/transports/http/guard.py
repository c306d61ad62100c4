"""Who may ask: the holder of the token or, if there is none, a program on this machine."""

from __future__ import annotations

import hashlib
import hmac
import ipaddress
from functools import lru_cache

from starlette.exceptions import HTTPException

Headers = dict[bytes, bytes]

_PLAIN = (b"", b"identity")


class Guard:
    def __init__(self, token: bytes | None, host: str) -> None:
        # Digests are compared, so that not even the token's length shows in the time taken.
        self._digest = None if token is None else hashlib.sha256(token).digest()
        self._host = host.lower().encode()

    def check(self, method: str, path: str, headers: Headers) -> None:
        if self._digest is None:
            # A web page can point a name of its own at loopback, but cannot hide that name.
            if not _is_local(headers.get(b"host", b""), self._host):
                raise HTTPException(
                    403, "without STREAMNB_TOKEN, the Host must be localhost or a loopback address"
                )
        elif path != "/health":
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            matches = hmac.compare_digest(hashlib.sha256(token.strip()).digest(), self._digest)
            if not (matches and scheme.lower() == b"bearer"):
                raise HTTPException(
                    401,
                    'the header "Authorization: Bearer" must hold the server\'s STREAMNB_TOKEN',
                    {"WWW-Authenticate": "Bearer"},
                )
        # Before a page of another origin sends this type, its browser asks, and is never allowed.
        kind = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
        if method == "POST" and kind != b"application/json":
            raise HTTPException(415, 'the header "Content-Type: application/json" is required')
        if method == "POST" and headers.get(b"content-encoding", b"").lower() not in _PLAIN:
            raise HTTPException(
                415,
                "the body must not be compressed: send it without a Content-Encoding",
                {"Accept-Encoding": "identity"},
            )


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=16)
def _is_local(host: bytes, own: bytes) -> bool:
    name, _, port = host.lower().rpartition(b":")
    name = name if name and port.isdigit() else host.lower()
    return name in (b"localhost", own) or is_loopback(name.strip(b"[]").decode("latin-1"))
