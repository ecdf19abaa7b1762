"""Issues `seq`, which never stands for two things at one site.

An alert is published before its commit ends, so the archive holds a lease: a number that
nothing issued has reached. A restart goes on from there. With no lease to go on from (a new
card, a restore, a salvage, an unwritable disk), a new epoch opens: from the time where that
is trusted, else at random.

    0 ..... FIRST_LIVE ............ _FIRST_RANDOM ............ 2**53
    history  epochs from the time   epochs at random
"""

import random

LEASE_KEY = "lease"
FIRST_LIVE = 10**13

_LEASE = 50_000
# More than can be issued or skipped in a second, so a later epoch starts above all before it.
_SEQ_A_SECOND = 100_000
_YEAR_2020 = 1_577_836_800
_FIRST_RANDOM = 4 * 10**14
# Epochs start on round numbers, so that people can name an alert by its last digits.
_ROUND = 10**6
_RANDOM_GAP = 10**10
# The first random epoch has the widest choice. Later ones leave room for thousands more above them.
_FIRST_WINDOW = 10**14
_LATER_WINDOW = 10**12


def new_epoch(above: int, trusted_time: float | None) -> int:
    """The first `seq` of an epoch, higher than `above`."""
    if trusted_time is not None:
        start = (int(trusted_time) + 1 - _YEAR_2020) * _SEQ_A_SECOND + 1
        if max(above, FIRST_LIVE) < start < _FIRST_RANDOM:
            return start
    floor = max(above + _RANDOM_GAP, _FIRST_RANDOM) // _ROUND
    window = _FIRST_WINDOW if above < _FIRST_RANDOM else _LATER_WINDOW
    return (floor + random.SystemRandom().randrange(window // _ROUND)) * _ROUND + 1


class Sequence:
    """Not thread-safe: its owner holds a lock around it."""

    def __init__(self, start: int, *, leased: bool) -> None:
        self.next = start
        # No other run can issue from an epoch until a lease in it is stored.
        self._limit: int | None = start if leased else None
        self._lease = _LEASE

    @property
    def used_up(self) -> bool:
        return self._limit is not None and self.next >= self._limit

    def take(self) -> int:
        self.next += 1
        return self.next - 1

    def open_epoch(self, trusted_time: float | None) -> None:
        """The lease ran out, so the disk is failing. Longer ones keep a long failure to a few epochs."""
        self.next = new_epoch(self.next + self._lease, trusted_time)
        self._limit = None
        self._lease *= 2

    def ask_lease(self) -> int:
        """The lease to store next. In a new epoch it binds at once: its commit may outlive a crash."""
        lease = max(self.next + self._lease, self._limit or 0)
        if self._limit is None:
            self._limit = lease
        return lease

    def give_back(self) -> int:
        """The lease to store at a clean stop, so that the next run skips nothing."""
        self._limit = self.next
        return self.next

    def grant(self, lease: int) -> None:
        self._lease = _LEASE
        if self._limit is not None:
            self._limit = max(self._limit, lease)
