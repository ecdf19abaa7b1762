"""When a notifier may next be tried. It is handed monotonic time."""

from collections import deque
from typing import NamedTuple

LONGEST_BACKOFF = 60.0
LONGEST_URGENT_BACKOFF = 10.0


class Limit(NamedTuple):
    messages: int
    seconds: float


LIMITS = {
    "webhook": [Limit(600, 60)],
    "wecom": [Limit(20, 60)],
    "dingtalk": [Limit(20, 60)],
    "feishu": [Limit(100, 60), Limit(5, 1)],
    "smtp": [Limit(20, 60)],
}


class Pace:
    """Counts attempts when they end, since the service cannot have seen one later than that."""

    def __init__(self, service: str) -> None:
        self._limits = LIMITS[service]
        self._attempts: deque[float] = deque(maxlen=max(limit.messages for limit in self._limits))
        self._blocked_until = self._failed_at = float("-inf")
        self.failures = 0

    def allowed_at(self, *, urgent: bool) -> float:
        """When the service takes another message. A quarter of each limit is kept for urgent ones."""
        times = [self._blocked_until]
        for messages, seconds in self._limits:
            share = messages if urgent else messages - messages // 4
            if len(self._attempts) >= share:
                times.append(self._attempts[-share] + seconds)
        return max(times)

    def ready_at(self, *, urgent: bool) -> float:
        longest = LONGEST_URGENT_BACKOFF if urgent else LONGEST_BACKOFF
        backoff = min(2.0 ** min(self.failures - 1, 10), longest)
        return max(self.allowed_at(urgent=urgent), self._failed_at + backoff)

    def succeeded(self, now: float) -> None:
        self._attempts.append(now)
        self._failed_at, self.failures = float("-inf"), 0

    def failed(self, now: float, blocked_for: float = 0.0) -> None:
        self._attempts.append(now)
        self._blocked_until = now + blocked_for
        self._failed_at = now
        self.failures += 1

    def hurry(self) -> None:
        """Give up our own backoff, though never the service's limits."""
        self._failed_at = float("-inf")

    def recent(self, now: float) -> list[float]:
        """Seconds since each attempt that still counts."""
        longest = max(limit.seconds for limit in self._limits)
        return [now - at for at in self._attempts if now - at < longest]

    def recall(self, ages: list[float], now: float) -> None:
        """Count the attempts of the run before, so that a crash loop keeps to the limits too."""
        self._attempts.extend(now - max(age, 0.0) for age in ages)
