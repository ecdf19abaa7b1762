"""One program under test, with its own pty, broker and subscribers."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil

from tests.support.broker import Broker
from tests.support.nodered import NodeRed
from tests.support.site import Site
from tests.support.waiting import until
from tests.support.wire import Wire, distance_line

FLOOR, NODE_RED, SLOPEGATE = "floor", "Node-RED", "slopegate"
LINE = distance_line(1.23)


class Tap:
    """mosquitto_sub stamps each arrival, so that no Python subscriber limits the rate."""

    def __init__(self, broker: Broker, topic: str) -> None:
        file = broker.folder / f"{topic}.txt"
        address = ["-h", "127.0.0.1", "-p", str(broker.port), "-q", "1", "-i", f"tap-{topic}"]
        with file.open("wb") as out:
            command = ["mosquitto_sub", *address, "-t", f"slopegate/k12/{topic}", "-F", "%U %p"]
            self.process = subprocess.Popen(command, stdout=out)
        until(lambda: f"tap-{topic}" in broker.log())
        self._file = file.open("rb")
        self._partial = b""
        self.values = 0
        self.arrivals: list[float] = []

    def read(self) -> "Tap":
        *lines, self._partial = (self._partial + self._file.read()).split(b"\n")
        for line in lines:
            self.arrivals.append(float(line[: line.index(b" ")]))
            self.values += line.count(b'"value"')
        return self

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._file.close()


class Rig:
    def __init__(self, program: str, folder: Path, stack: ExitStack, boards: int) -> None:
        self.program, self.folder, self._stack = program, folder, stack
        self.broker = stack.enter_context(closing(Broker(folder / "broker"))).start()
        self.readings = stack.enter_context(closing(Tap(self.broker, "readings")))
        self.alerts = stack.enter_context(closing(Tap(self.broker, "alerts")))
        self.wires = [stack.enter_context(closing(Wire(folder / f"tty{n}"))).plug() for n in range(boards)]
        self.wire = self.wires[0]
        self.site = stack.enter_context(closing(Site(folder / "site")))
        self.configure()

    def configure(self, interval: str = "0s", point: str = "", more: str = "") -> None:
        text = f'[mqtt]\nurl = "{self.broker.url}"\n[archive]\ninterval = "{interval}"\n{more}\n'
        for number, wire in enumerate(self.wires):
            name = f"point{number}" if number else "north"
            text += f'[points.{name}]\n{point}\n[boards.{name}]\nport = "{wire.link}"\n'
            text += f'protocol = "ranger-console"\npoint = "{name}"\n'
        self.site.configure(text)

    def start(self) -> float:
        """Returns the seconds from the launch to the first reading at the subscriber."""
        launch = {FLOOR: self._floor, NODE_RED: self._node_red, SLOPEGATE: self._slopegate}[self.program]()
        for wire in self.wires:
            wire.line = LINE
        began = time.time()
        self.process = launch()
        self._stack.callback(self._end, self.process)
        until(lambda: self.readings.read().values)
        for wire in self.wires:
            wire.line = None
        return self.readings.arrivals[0] - began

    def settle(self) -> None:
        """Wait for the work of starting to be over, the worker's too."""
        if self.program == SLOPEGATE:
            until(lambda: self.site.status()["assistant"]["state"] in ("ready", "degraded"), self.site.log)
        time.sleep(3)
        self.readings.read()

    def cpu_seconds(self, pid: int | None = None) -> float:
        return time.clock_gettime((~(pid or self.process.pid) << 3) | 2)  # That process's CPU clock.

    def rss_mb(self, pid: int | None = None) -> float:
        return psutil.Process(pid or self.process.pid).memory_info().rss / 1e6

    @property
    def worker(self) -> int:
        return self.site.status()["assistant"]["pid"]

    def feed(self, lines_a_second: float, seconds: float) -> int:
        """Each board gets that rate, at its own moments. Returns how many lines went in all."""
        total = int(lines_a_second * seconds) * len(self.wires)
        began = time.monotonic()
        for number in range(total):
            time.sleep(max(0, began + number * seconds / total - time.monotonic()))
            self.wires[number % len(self.wires)].write(LINE)
        return total

    @staticmethod
    def _end(process: subprocess.Popen) -> None:
        process.terminate()
        process.wait()

    def _floor(self):
        script = Path(__file__).with_name("floor.py")
        return lambda: subprocess.Popen([sys.executable, script, self.wire.link, str(self.broker.port)])

    def _slopegate(self):
        return lambda: self.site.launch().daemon

    def _node_red(self):
        parse = (
            "const value = parseFloat(msg.payload.toString('latin1', 6));"
            "return isNaN(value) ? null : {payload: {time: Date.now(), value}};"
        )
        flow = [
            {"id": "tab", "type": "tab"},
            {"id": "port", "type": "serial-port", "serialport": str(self.wire.link), "serialbaud": "115200",
             "databits": "8", "parity": "none", "stopbits": "1",
             "newline": "\\n", "bin": "bin", "out": "char"},
            {"id": "broker", "type": "mqtt-broker", "broker": "127.0.0.1", "port": self.broker.port},
            {"id": "in", "z": "tab", "type": "serial in", "serial": "port", "wires": [["parse"]]},
            {"id": "parse", "z": "tab", "type": "function", "func": parse, "outputs": 1, "wires": [["out"]]},
            {"id": "out", "z": "tab", "type": "mqtt out", "broker": "broker", "qos": "1",
             "topic": "slopegate/k12/readings"},
        ]  # fmt: skip
        node_red = NodeRed(self.folder / "node-red", flow)
        return lambda: node_red.launch().process


@contextmanager
def rig(program: str, boards: int = 1) -> Iterator[Rig]:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="slopegate-bench-", dir="/var/tmp"))
        yield Rig(program, Path(folder), stack, boards)
