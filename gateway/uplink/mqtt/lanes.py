"""A lane: a short stretch of the outbox held in memory, so the link never waits for the disk."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Generic, Protocol, TypeVar


class Numbered(Protocol):
    @property
    def seq(self) -> int: ...


Item = TypeVar("Item", bound=Numbered)


class Lane(Generic[Item]):
    """Items in order of `seq`. They leave only when the broker has acknowledged them.

    New items are pushed straight in while the lane is up to date. Once it is full or behind, it
    ignores them, and `refill` reads them from the archive in their turn.
    """

    def __init__(self, cursor: int, capacity: int, fetch: Callable[[int, int], list[Item]]) -> None:
        self.cursor = cursor
        """The newest item that the broker has acknowledged."""
        self._capacity = capacity
        self._fetch = fetch
        self._lock = threading.Lock()
        self._items: deque[Item] = deque()
        self._sent = 0
        self._newest = cursor
        self._behind = self._missed = True
        self._skipped_after: int | None = None

    def __len__(self) -> int:
        return len(self._items)

    @property
    def position(self) -> int:
        """The cursor to save: it stays before whatever could not be read."""
        return self.cursor if self._skipped_after is None else min(self.cursor, self._skipped_after)

    @property
    def wants_refill(self) -> bool:
        return self._behind and len(self._items) <= self._capacity // 2

    @property
    def drained(self) -> bool:
        return not self._behind and not self._items

    def push(self, items: Sequence[Item]) -> None:
        with self._lock:
            if self._behind or len(self._items) >= self._capacity:
                self._behind = self._missed = True
            else:
                self._append(items)

    def look_again(self) -> None:
        with self._lock:
            self._behind = self._missed = True

    def refill(self) -> None:
        with self._lock:
            after, self._missed = self._newest, False
        wanted = self._capacity // 2
        items = self._fetch(after, wanted)
        with self._lock:
            if after == self._newest:  # Else it was rewound meanwhile.
                self._append(items)
                self._behind = self._missed or len(items) >= wanted

    def note_unreadable(self, after: int) -> None:
        """The archive failed, so newer items go first, and `rewind` comes back for the rest."""
        if self._skipped_after is None:
            self._skipped_after = after

    def rewind(self, saved_cursor: int) -> None:
        """Go back for what could not be read. Call it with nothing in flight."""
        with self._lock:
            if self._skipped_after is not None:
                self.cursor = self._newest = max(self._skipped_after, saved_cursor)
                self._items.clear()
                self._sent, self._skipped_after = 0, None
            self._behind = self._missed = True

    def take(self, most: int) -> list[Item]:
        """The next items to send."""
        if self._sent >= len(self._items):
            return []
        with self._lock:
            items = list(islice(self._items, self._sent, self._sent + most))
            self._sent += len(items)
        return items

    def put_back(self, count: int | None = None) -> None:
        """Undo the taking of the last `count` items, or of all that are unacknowledged."""
        self._sent = 0 if count is None else self._sent - count

    def acknowledge(self, count: int) -> None:
        with self._lock:
            for _ in range(count):
                self.cursor = self._items.popleft().seq
            self._sent -= count

    def _append(self, items: Sequence[Item]) -> None:
        if items and items[-1].seq > self._newest:
            self._items.extend(item for item in items if item.seq > self._newest)
            self._newest = items[-1].seq
