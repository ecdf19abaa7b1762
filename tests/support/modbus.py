"""A real pymodbus server, on a pty for RTU or on loopback for TCP."""

import asyncio
import os
import threading
import time
import tty
from collections import Counter
from functools import partial

from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from tests.support.waiting import PATIENCE, free_port

REGISTERS = 32


class ModbusServer:
    """Set `values[device, address]` to a word, or to a list of which each read takes the next."""

    def __init__(self, protocol, devices=(1, 2, 3)):
        self.protocol = protocol
        self.values = {}
        self.delays = {}
        """Seconds to stall, once, before answering (device, address)."""
        self.reads = Counter()
        self.coils = Counter()
        """Each device's first sixteen coils, as bits."""
        self.welded = False
        self.tamper = lambda reply: reply
        self._descriptors = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._await(self._start([self._device(number) for number in devices]))

    def close(self):
        self._await(self._server.shutdown())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        for descriptor in self._descriptors:
            os.close(descriptor)

    def _await(self, work):
        asyncio.run_coroutine_threadsafe(work, self._loop).result(PATIENCE)

    def _device(self, number):
        bits = [[SimData(0, count=16, values=False, datatype=DataType.BITS)] for _ in range(2)]
        words = [[SimData(0, count=REGISTERS, values=0, datatype=DataType.REGISTERS)] for _ in range(2)]
        return SimDevice(number, (*bits, *words), action=partial(self._access, number))

    async def _start(self, devices):
        options = {"ignore_missing_devices": True, "trace_packet": self._trace}
        if self.protocol == "modbus-tcp":
            address = ("127.0.0.1", free_port())
            self.port = "socket://{}:{}".format(*address)
            self._server = ModbusTcpServer(devices, address=address, **options)
        else:
            self.port, servers_end = self._null_modem()
            self._server = ModbusSerialServer(devices, port=servers_end, **options)
        await self._server.serve_forever(background=True)

    def _trace(self, sending, data):
        return self.tamper(data) if sending else data

    def _null_modem(self):
        (one, one_end), (other, other_end) = os.openpty(), os.openpty()
        self._descriptors = [one, one_end, other, other_end]
        for source, end, target in ((one, one_end, other), (other, other_end, one)):
            tty.setraw(end)
            self._loop.add_reader(source, lambda a=source, b=target: os.write(b, os.read(a, 4096)))
        return os.ttyname(one_end), os.ttyname(other_end)

    async def _access(self, device, function, _start, address, count, registers, written):
        if function in (1, 5):
            if written and not self.welded:
                self.coils[device] = self.coils[device] & ~(1 << address) | written[0] << address
            registers[0] = self.coils[device]
            return
        self.reads[device, address] += 1
        # A real device does one thing at a time, so this holds up all that follows.
        time.sleep(self.delays.pop((device, address), 0))
        for at in range(address, address + count):
            value = self.values.get((device, at), 0)
            registers[at] = value if isinstance(value, int) else value.pop(0) if value[1:] else value[0]
