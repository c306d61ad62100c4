"""From what the user typed to an adapter, without ever repeating a password."""

from __future__ import annotations

import importlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from ..store import folder
from ..store.permissions import for_file_in
from . import lines
from .base import Sink, Source

# scheme: (adapter, the extra that installs its client)
_BROKERS = {
    "redis": (".redis", "redis"),
    "rediss": (".redis", "redis"),
    "kafka": (".kafka", "confluent-kafka"),
}
_SECRET_SETTING = re.compile(r"password|passphrase|secret|\.pem$|jaas|oauthbearer\.config")
_HOSTS = re.compile(r"(?:(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::[0-9]{1,5})?(?:,|$))+")


class BadAddress(ValueError):
    """The user's mistake in naming a source or an output."""


@dataclass(frozen=True)
class Settings:
    """What adapters need beyond an address."""

    max_event_bytes: int = 2**20
    follow: bool = False
    checkpoint_seconds: float = 5.0
    redis_password: str | None = field(default=None, repr=False)
    kafka: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, repr=False)
class Url:
    scheme: str
    hosts: str
    path: str
    query: dict[str, str]
    username: str | None
    password: str | None


def is_url(address: str) -> bool:
    return "://" in address or address.lower().startswith(tuple(f"{s}:" for s in _BROKERS))


def parse(address: str) -> Url:
    scheme = address.partition("://")[0].lower()
    if scheme not in _BROKERS:
        raise BadAddress("an address is -, a file, or starts with redis://, rediss:// or kafka://")
    # No part of a malformed address is shown: any of it could be a piece of the password.
    malformed = BadAddress(
        f"the {scheme}:// address is malformed: it needs HOST:PORT, and any of / ? # @ [ ] in a "
        "password must be percent-encoded"
    )
    try:
        parts = urlsplit(address)
    except ValueError:
        raise malformed from None
    hosts = parts.netloc.rpartition("@")[2]
    query = dict(parse_qsl(parts.query.replace("+", "%2B"), keep_blank_values=True))
    if not _HOSTS.fullmatch(hosts) or "#" in address or "@" in parts.path + "".join(query):
        raise malformed
    username, password = (
        unquote(part) if part else None for part in (parts.username, parts.password)
    )
    return Url(scheme, hosts, unquote(parts.path).strip("/"), query, username, password)


def secrets(addresses: list[str], settings: Settings) -> list[str]:
    """Every password in use, longest first, to strike from what the clients say."""
    urls = [parse(address) for address in addresses if is_url(address)]
    found = [settings.redis_password, *(url.password for url in urls)]
    for options in (settings.kafka, *(url.query for url in urls)):
        found += [value for key, value in options.items() if _SECRET_SETTING.search(key)]
    return sorted(filter(None, found), key=len, reverse=True)


def open_source(address: str, settings: Settings) -> Source:
    if not is_url(address):
        return lines.open_source(address, settings.max_event_bytes, settings.follow)
    url = parse(address)
    source: Source = _adapter(url).BrokerSource(url, settings)
    return source


def open_sink(address: str, settings: Settings) -> Sink:
    if not is_url(address):
        return lines.LineSink(address)
    url = parse(address)
    sink: Sink = _adapter(url).BrokerSink(url, settings)
    return sink


def open_dead_letters(address: str | None, state: Path, settings: Settings) -> Sink:
    """They hold raw events, so a new file is made as those of a state folder are."""
    if address is None:
        path = os.fspath(state / folder.DEAD_LETTERS)
        return lines.RotatingSink(path, for_file_in(state), folder.DEAD_LETTER_BYTES)
    if not is_url(address):
        return lines.LineSink(address, for_file_in(Path(address).parent))
    return open_sink(address, settings)


def _adapter(url: Url) -> Any:
    module, extra = _BROKERS[url.scheme]
    try:
        return importlib.import_module(module, __package__)
    except ModuleNotFoundError as error:
        raise ImportError(
            f'{url.scheme}:// needs the {extra} extra: pip install ".[{extra}]"'
        ) from error
