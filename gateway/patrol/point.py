"""The patrol of one point: its limits, its sensors and its trend, joined into what the data support.

Live running, replay and tests all call this. `steady` is a time that never steps (in a replay,
the file's own), while records and `assess` carry the time of day.
"""

from gateway.assessment import Assessment
from gateway.config.points import Point
from gateway.levels import NORMAL, UNKNOWN, Finding, combine, is_warning
from gateway.patrol.limits import AGREEING_SAMPLES, Limit, LimitLadder, outward
from gateway.patrol.sensors import Sensor, stale_after
from gateway.patrol.trend import Trend
from gateway.readings import Record, measures_movement
from gateway.text import Phrase, phrase

# How much further a face must move under a red before people are called again.
FURTHER = {"distance": 0.05, "displacement": 50.0, "tilt": 0.5}
_TILT_DEADBAND = 0.05


class PointPatrol:
    def __init__(self, config: Point) -> None:
        self.config = config
        self.sensors: dict[str, Sensor] = {}
        self.trend = Trend(config)
        self.assessment: Assessment | None = None
        self.troubles: dict[str, Phrase] = {}
        """Why each lost sensor is lost."""
        self.moved_further: Phrase | None = None
        """Set when the face has moved on under a red; whoever reports it clears it."""
        self._ladders: dict[str, LimitLadder] = {}
        self._further: dict[str, Limit] = {}
        self._red = False
        self._sees_movement: set[str] = set()
        self._fresh: dict[str, tuple[float, int]] = {}
        self._build_ladders()

    def configure(self, config: Point) -> None:
        self.config = config
        self.trend.configure(config)
        self._build_ladders()

    def add_sensor(
        self, name: str, steady: float, expected_interval: float, *, can_freeze: bool = False
    ) -> Sensor:
        self.sensors[name] = Sensor(name, steady, expected_interval, can_freeze=can_freeze)
        return self.sensors[name]

    def remove_sensor(self, name: str) -> None:
        del self.sensors[name]
        self.troubles.pop(name, None)
        self._fresh.pop(name, None)
        self._sees_movement.discard(name)

    def patience(self, sensor: Sensor) -> float:
        return stale_after(self.config.stale_after, sensor.expected_interval)

    def sample(
        self, sensor: Sensor, steady: float, quantity: str, value: float, fix: int | None = None
    ) -> bool:
        """Take any sample, accepted or not. True when what the data support may have changed."""
        name = sensor.name
        ladder = self._ladders.get(quantity)
        before = sensor.last.get(quantity)
        sensor.measured(steady, quantity, value)
        changed = False
        if name not in self._sees_movement and measures_movement(quantity, fix):
            self._sees_movement.add(name)
        if before is None or name in self.troubles or steady - before > self.patience(sensor):
            changed = self.check(steady) or before is None
            if not sensor.frozen and name not in self.troubles and quantity in FURTHER:
                self._fresh[name] = (steady, 0)
                if ladder:
                    ladder.forget_runs()
        if name in self._fresh:
            self._count_fresh(name, steady)
        if self._red and quantity in FURTHER:
            changed |= self._watch_further(steady, quantity, value)
        if ladder and ladder.see(steady, value):
            self._note_red()
            return True
        return changed

    def record(self, record: Record) -> None:
        if record.quality == "good":
            self.trend.add(record)

    def check(self, steady: float) -> bool:
        """Look for lost sensors. True when one was lost or has come back."""
        troubles = {
            name: trouble
            for name, sensor in self.sensors.items()
            if (trouble := sensor.trouble(steady, self.patience(sensor)))
        }
        changed = troubles.keys() != self.troubles.keys()
        self.troubles = troubles
        return changed

    def assess(self, now: float) -> Assessment:
        """Run the trend patrol."""
        lost = bool(self._sees_movement) and self._sees_movement <= self.troubles.keys()
        self.assessment = self.trend.assess(now, lost)
        self._note_red()
        return self.assessment

    def remount(self) -> None:
        self.trend.remount()
        self._further.clear()

    @property
    def has_data(self) -> bool:
        """Some sensor has spoken, and none is lost."""
        return not self.troubles and any(sensor.last for sensor in self.sensors.values())

    @property
    def sees_movement(self) -> bool:
        return not self._sees_movement <= self.troubles.keys()

    @property
    def movement(self) -> Finding:
        """The level that the data support now, without latching. Lost data never lowers it to normal."""
        findings = [ladder.finding for ladder in self._ladders.values()]
        found = combine([*findings, self.assessment.movement] if self.assessment else findings)
        if is_warning(found.level):
            return found
        return NORMAL if self.sees_movement else UNKNOWN

    @property
    def rain(self) -> Finding:
        return self.assessment.rain if self.assessment else UNKNOWN

    @property
    def finding(self) -> Finding:
        """Movement and rain together. A dry gauge vouches only for a point that measures no movement."""
        all_heard = all(sensor.last for sensor in self.sensors.values() if sensor.measures)
        rain_alone = not self._sees_movement and self.has_data and all_heard
        return (
            combine([self.movement, self.rain])
            if rain_alone or is_warning(self.rain.level)
            else self.movement
        )

    @property
    def conclusive(self) -> bool:
        """Whether `movement` rests on enough good data to lower an alert."""
        settled = bool(self._sees_movement) and not self._sees_movement & {*self.troubles, *self._fresh}
        undecided = any(ladder.undecided for ladder in self._ladders.values())
        return settled and not undecided and self.assessment is not None

    def _count_fresh(self, name: str, steady: float) -> None:
        """A sensor that has just come back must speak for as long as a limit would need."""
        since, count = self._fresh[name]
        self._fresh[name] = (since, count + 1)
        if count + 1 >= AGREEING_SAMPLES and steady - since >= self.config.confirm:
            del self._fresh[name]

    def _note_red(self) -> None:
        self._red = self.movement.level == "red"
        if not self._red:
            self._further.clear()

    def _watch_further(self, steady: float, quantity: str, value: float) -> bool:
        scaled = outward(quantity, value)
        limit = self._further.get(quantity)
        if limit and not limit.see(steady, scaled):
            return False
        self._further[quantity] = Limit(scaled + FURTHER[quantity], 0.0, self.config.confirm)
        if limit:
            self.moved_further = phrase(f"alert.further.{quantity}", value=value)
        return limit is not None

    def _build_ladders(self) -> None:
        """A ladder whose settings are unchanged keeps its state over a reload."""
        config = self.config
        wanted = {
            "distance": (config.distance_below, config.deadband, config.confirm),
            "tilt": (config.tilt_above, _TILT_DEADBAND, config.confirm),
        }
        for quantity, settings in wanted.items():
            if quantity not in self._ladders or self._ladders[quantity].settings != settings:
                self._ladders[quantity] = LimitLadder(quantity, *settings)
