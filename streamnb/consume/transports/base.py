"""What the consumer's loop and a transport's adapter expect of each other."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from ..._schema.wording import option

T = TypeVar("T")

BATCH = 1000  # the most messages in one exchange with a broker


class Outage(ConnectionError):
    """A broker is out of reach for now. The same call is worth making again."""


class SourceChanged(ValueError):
    """The saved position means nothing in the source as it is now."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{cause}. To keep the model and drop the saved position, run once with "
            + option("source_is", "new")
        )


class Unreadable(NamedTuple):
    """Stands in for an event whose payload cannot be had."""

    reason: str
    excerpt: bytes = b""


class Overheard(NamedTuple):
    """An event that went to another consumer, and may hold the label of one of this one's rows."""

    event: bytes


Payload = bytes | Unreadable | Overheard


class Host(Protocol):
    """The loop, as an adapter sees it."""

    def checkpoint(self) -> None:
        """Save and acknowledge everything that has been read."""

    def rewind(self) -> None:
        """Forget everything since the last checkpoint, because other consumers now have it."""

    def persist(self, action: Callable[[], T]) -> T:
        """Repeat an action until it raises no Outage."""

    def lost(self, count: int | None, description: str) -> None:
        """Report events that can no longer be read. The cursor moves past them in the same call."""


class Source(ABC):
    """Events in order, and a cursor that says how far they have been read.

    The loop handles all of one `read` before it makes any other call, so the cursor always
    matches the handler's state.
    """

    name: str  # safe to show and to store: it holds no password
    channel = ""  # the name of a sink that would write into this source
    checks_cursor = False  # `seek` raises SourceChanged for a cursor from other data
    finished = False  # nothing more will ever come
    ready = True  # an empty read means that the source is quiet
    is_shared = False  # other consumers hold the rows of some of its labels, and overhear those
    origin_partitions: Sequence[int] = ()  # of each event of the last read, if labels follow them

    def start(self, consumer: str, host: Host) -> None:
        """Take the identity that the state folder has among the source's consumers."""
        self._consumer = consumer
        self._host = host

    def continues(self, name: str) -> bool:
        """Whether a cursor saved for the named source is meant for this one."""
        return name == self.name

    @abstractmethod
    def seek(self, cursor: Any) -> None:
        """Go to a saved cursor, or with None to the start."""

    @abstractmethod
    def read(self, limit: int, timeout: float) -> Sequence[Payload]:
        """A batch of events, waiting about `timeout` seconds at most for the first.

        `limit` is the room left before the next checkpoint. A source may ask ahead within it.
        """

    def drain(self) -> Sequence[Payload]:
        """The events already taken from the pipe or the broker, and not yet handed over."""
        return ()

    @abstractmethod
    def origin(self, index: int) -> str:
        """Where an event of the last read came from, for people."""

    @abstractmethod
    def cursor(self) -> Any:
        """Plain data for `seek`."""

    @abstractmethod
    def place(self) -> str:
        """The cursor, for people."""

    def lag(self) -> dict[str, int]:
        """What was left after the last read, as "lag_events" or "lag_bytes". It asks no broker."""
        return {}

    def partitions(self) -> set[int] | None:
        """Those that this consumer has, once that is settled."""
        return None

    def confirm_ownership(self) -> None:  # noqa: B027
        """Before a checkpoint, rewind the host if what was read may pass to other consumers."""

    def acknowledge(self) -> None:  # noqa: B027
        """Tell the broker that everything read so far is in a checkpoint."""

    @abstractmethod
    def close(self) -> None: ...


class Sink(ABC):
    """Where predictions or dead letters go."""

    name: str
    batch_size = BATCH  # the records that are best sent together

    @abstractmethod
    def send(self, records: list[dict[str, Any]]) -> None:
        """Pass records on without delay. After an Outage, the same ones are sent again."""

    def sync(self) -> None:  # noqa: B027
        """Return only once everything sent would outlast this process."""

    @abstractmethod
    def close(self) -> None: ...
