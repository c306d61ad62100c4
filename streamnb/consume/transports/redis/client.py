"""What a Redis source and a Redis output share: the connection, and which errors pass."""

from __future__ import annotations

import os
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urlencode

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from ..addresses import BadAddress, Settings, Url
from ..base import Outage

FIELD = b"data"

_SOCKET_SECONDS = 10
# redis-py's other options take Python objects, or change its retries or the form of its replies.
_CLIENT_OPTION = re.compile(
    r"username|password|client_name|health_check_interval|socket_(keepalive|(connect_)?timeout)"
    r"|ssl_(ca_(certs|data|path)|cert_reqs|certfile|check_hostname|ciphers|keyfile|password)"
)
_PATH_OPTIONS = ("ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile")
_PASSING = (
    redis.ConnectionError,
    redis.TimeoutError,
    redis.ReadOnlyError,
    redis.OutOfMemoryError,
    redis.exceptions.MasterDownError,
)
# These pass too, or do once the group has been made again. redis-py leaves the first word on a
# reply only if it has no class for it, which before version 6 goes for MASTERDOWN.
_PASSING_REPLIES = (
    *("NOGROUP", "UNBLOCKED", "no such key"),
    *("BUSY ", "MISCONF", "MASTERDOWN", "NOREPLICAS"),
)
_BAD_CERTIFICATE = re.compile(r"ALERT_\w*(CERTIFICATE|UNKNOWN_CA)|CERTIFICATE_VERIFY|PEM lib")


class Stream:
    """A connection, and one stream on it."""

    def __init__(self, url: Url, settings: Settings, options: dict[str, str]) -> None:
        self._key = options.pop("stream", "")
        database = options.pop("db", url.path or "0")
        if not self._key or not database.isdecimal() or "," in url.hosts:
            raise BadAddress("a Redis address is redis://HOST:PORT/DB?stream=NAME")
        if unknown := [name for name in options if not _CLIENT_OPTION.fullmatch(name)]:
            raise BadAddress(f"{unknown[0]!r} is not a parameter of this Redis address")
        for name in _PATH_OPTIONS:
            if name in options and not os.path.exists(options[name]):
                raise BadAddress(f"{name}: there is no {options[name]}")
        if url.scheme == "rediss":  # The default changed with redis-py 6.
            options.setdefault("ssl_check_hostname", str(options.get("ssl_cert_reqs") != "none"))
        base = f"{url.scheme}://{url.hosts}/{int(database)}"
        self.name = f"{base}?stream={quote(self._key, safe=':/')}"
        try:
            self._client: Any = redis.Redis.from_url(
                f"{base}?{urlencode(options)}",
                username=url.username,
                password=url.password or settings.redis_password,
                protocol=2,
                socket_timeout=_SOCKET_SECONDS,
                socket_connect_timeout=_SOCKET_SECONDS,
                # A read that the client repeated unseen would skip the entries of a lost reply.
                retry=Retry(NoBackoff(), 0),
            )
            pool = self._client.connection_pool
            # Making a connection checks the options. It opens when it is first used.
            self._connection = pool.connection_class(**pool.connection_kwargs)
        except (TypeError, ValueError, redis.RedisError) as error:
            raise BadAddress(f"{self.name}: {error}") from None

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            if not _passes(error):
                raise ValueError(f"{self.name}: {error}") from None
            self._interrupted()
            raise Outage(f"{self.name}: {error}") from None

    def _interrupted(self) -> None:
        """Connect anew: after a failover the address leads elsewhere, and the sockets do not."""
        self._connection.disconnect()
        self._client.connection_pool.disconnect()

    def close(self) -> None:
        self._connection.disconnect()
        self._client.close()


def _passes(error: redis.RedisError) -> bool:
    if isinstance(cause := error.__context__, ssl.SSLError) and _BAD_CERTIFICATE.search(str(cause)):
        return False
    if isinstance(error, redis.AuthenticationError):
        return False
    return isinstance(error, _PASSING) or str(error).startswith(_PASSING_REPLIES)
