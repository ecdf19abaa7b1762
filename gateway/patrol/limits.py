"""Fixed limits, checked on every sample, which hold only once samples agree."""

from gateway.levels import NORMAL, RANK, Finding, Level
from gateway.text import phrase

AGREEING_SAMPLES = 3
# A real step seen through a noisy echo must still confirm, so a run survives this much dissent.
_DISSENT_IN_A_ROW = 2
_AGREEING_PER_DISSENT = 4
_ROUNDING = 1e-9


class Limit:
    """Holds while values are over `threshold`, and lets go at `threshold - deadband`."""

    __slots__ = ("_agreeing", "_confirm", "_dissent", "_in_a_row", "_release", "_since", "holds", "threshold")

    def __init__(self, threshold: float, deadband: float, confirm: float) -> None:
        self.threshold = threshold + _ROUNDING
        self._release = self.threshold - deadband
        self._confirm = confirm
        self.holds = False
        self._since = 0.0
        self._agreeing = self._dissent = self._in_a_row = 0

    @property
    def at_rest(self) -> bool:
        return not self.holds and not self._agreeing

    def forget_run(self) -> None:
        self._agreeing = self._dissent = self._in_a_row = 0

    def see(self, time: float, value: float) -> bool:
        """True at the sample that makes it hold or let go."""
        if value <= self._release if self.holds else value > self.threshold:
            if not self._agreeing:
                self._since = time
            self._agreeing += 1
            self._in_a_row = 0
            if self._agreeing >= AGREEING_SAMPLES and time - self._since >= self._confirm - _ROUNDING:
                self.holds = not self.holds
                self.forget_run()
                return True
        elif self._agreeing:
            self._dissent += 1
            self._in_a_row += 1
            if self._in_a_row > _DISSENT_IN_A_ROW or self._dissent * _AGREEING_PER_DISSENT > self._agreeing:
                self.forget_run()
        return False


def outward(quantity: str, value: float) -> float:
    """A value on a scale where more is worse: a distance falls, and the others grow either way."""
    return -value if quantity == "distance" else abs(value)


class LimitLadder:
    """One quantity's limits, by level."""

    def __init__(self, quantity: str, limits: dict[Level, float], deadband: float, confirm: float) -> None:
        self.settings = (limits, deadband, confirm)
        self._quantity = quantity
        self._limits = {
            level: Limit(outward(quantity, limits[level]), deadband, confirm)
            for level in sorted(limits, key=RANK.__getitem__, reverse=True)
        }
        self._mildest = min((limit.threshold for limit in self._limits.values()), default=float("inf"))
        self._at_rest = True
        self.finding = NORMAL

    @property
    def undecided(self) -> bool:
        """Samples are beyond a limit, and have not yet agreed for long enough."""
        return any(not limit.holds and not limit.at_rest for limit in self._limits.values())

    def forget_runs(self) -> None:
        for limit in self._limits.values():
            limit.forget_run()

    def see(self, time: float, value: float) -> bool:
        """True when the finding has changed."""
        scaled = outward(self._quantity, value)
        if self._at_rest and scaled <= self._mildest:
            return False
        flipped = [limit.see(time, scaled) for limit in self._limits.values()]
        self._at_rest = all(limit.at_rest for limit in self._limits.values())
        if not any(flipped):
            return False
        level = next((level for level, limit in self._limits.items() if limit.holds), None)
        if level is None:
            self.finding = NORMAL
        elif level != self.finding.level:
            reason = phrase(f"alert.limit.{self._quantity}", value=value, limit=self.settings[0][level])
            self.finding = Finding(level, (reason,))
        return True
