"""Signs of decay that need no labels: unknown tokens and levels, and features that stop coming."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Hashable
from itertools import islice
from typing import Any

from ..._base.classifier import Classifier
from ..._core.engine import room
from .scores import WINDOW

STRIDE = 13  # One row in this many is sampled. A prime does not fall in step with a stream.
_SAMPLES = 77  # about the last 1,000 rows
_BLOCK = 8  # samples between looks for features that have stopped
_MISSED = 20  # A feature has stopped once it would have been in this many samples.
_MEMORY = 32  # blocks over which a feature's share of the rows is averaged
_MOST_FEATURES = 1000
_USUAL_LIMIT = 0.05  # of familiarity


class Watch:
    """Looks at the rows that a model has just predicted.

    Attributes:
        countdown: The rows until the next `look`.
        stopped: The features that rows used to have, and have no longer.
    """

    def __init__(self) -> None:
        self.countdown = 1
        self.stopped: list[Hashable] = []
        self._rows = 0
        self._counts: deque[tuple[int, int, int, int]] = deque(maxlen=_SAMPLES)
        self._unfamiliar: deque[bool] = deque(maxlen=WINDOW)
        self._block: list[Hashable] = []
        self._habits: dict[Hashable, list[Any]] = {}  # share of rows, blocks seen, blocks missed

    def look(self, names: list[Hashable], counts: tuple[int, int, int, int]) -> list[Hashable]:
        """Take a model's `_last_row`, and return the features that have just stopped."""
        self._counts.append(counts)
        # Every row is counted at first, so that a short stream has figures too.
        row, self.countdown = self._rows, 1 if self._rows < _SAMPLES * STRIDE else STRIDE
        self._rows += self.countdown
        if row % STRIDE:
            return []
        self._block += names[:_MOST_FEATURES]
        return self._review() if (row // STRIDE + 1) % _BLOCK == 0 else []

    def note_familiarity(self, familiarity: float, limit: float | None) -> None:
        self._unfamiliar.append(familiarity < (limit or _USUAL_LIMIT))

    def forget_unknown(self, model: Classifier) -> None:
        """Keep no name that the model does not have."""
        if model.tags.reads_bags:
            return
        gone = set(room.unknown(model, dict.fromkeys([*self._block, *self._habits])))
        self._habits = {name: self._habits[name] for name in self._habits if name not in gone}
        self._block = [name for name in self._block if name not in gone]
        self.stopped = [name for name in self.stopped if name not in gone]

    def summary(self) -> dict[str, Any]:
        tokens, new_tokens, levels, new_levels = map(sum, zip((0,) * 4, *self._counts, strict=True))
        strange = self._unfamiliar
        return {
            "unknown_token_share": new_tokens / tokens if tokens else None,
            "unknown_level_share": new_levels / levels if levels else None,
            "unfamiliar_share": sum(strange) / len(strange) if strange else None,
            "stopped_features": len(self.stopped),
        }

    def state(self) -> list[Any]:
        counts = list(self._counts)
        habits = {name: list(habit) for name, habit in self._habits.items()}
        seen = [counts, list(self._block), habits, list(self._unfamiliar)]
        return [self.countdown, list(self.stopped), self._rows, *seen]

    def restore(self, state: list[Any]) -> None:
        self.countdown, self.stopped, self._rows, counts, self._block, self._habits, *rest = state
        self._unfamiliar.extend(*rest or [()])  # Format 2 has none.
        self._counts.extend(counts)

    def _review(self) -> list[Hashable]:
        seen, self._block = Counter(self._block), []
        new = (name for name in seen if name not in self._habits)
        for name in list(islice(new, _MOST_FEATURES - len(self._habits))):
            self._habits[name] = [0.0, 0, 0]
        stopped = []
        for name, habit in self._habits.items():
            share, blocks, missed = habit
            if name in seen:
                blocks += missed + 1
                pull = min(1, (missed + 1) / min(blocks, _MEMORY))
                habit[:] = share + pull * (seen[name] / _BLOCK / (missed + 1) - share), blocks, 0
            else:
                habit[2] += 1
                # One that came in a single short burst was never usual.
                if share * _BLOCK * min(habit[2], 3 * blocks) >= _MISSED:
                    stopped.append(name)
        before, self.stopped = set(self.stopped), stopped
        return [name for name in stopped if name not in before]


def stopped_warning(names: list[Hashable]) -> str:
    shown = ", ".join("their text" if name is None else f"{name!r:.60}" for name in names[:10])
    more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
    return f"rows used to have {shown}{more}, and the latest do not: has their producer changed?"
