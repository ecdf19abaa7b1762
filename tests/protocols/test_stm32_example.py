"""The STM32F1 example, cross-compiled and run in QEMU against the real daemon."""

import re
import subprocess

import pytest

from firmware_protocol.framed import FramedDecoder
from tests.protocols.decoding import C_SIDE
from tests.support.waiting import until

pytestmark = pytest.mark.full

FLASH_BUDGET = 2048


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stm32f1")
    subprocess.run(["make", "-s", "-C", C_SIDE / "stm32f1", f"OUT={folder}"], check=True)
    return folder


@pytest.fixture
def emulated_port(built):
    command = ["qemu-system-arm", "-M", "stm32vldiscovery", "-kernel", built / "qemu.elf"]
    command += ["-display", "none", "-monitor", "none", "-serial", "pty"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as qemu:
        try:
            yield re.search(r"/dev/pts/\d+", qemu.stdout.readline())[0]
        finally:
            qemu.kill()


def test_the_encoder_fits_its_flash_budget_and_needs_no_library(built):
    encoder = built / "slopegate_framed.o"
    sizes = subprocess.check_output(["arm-none-eabi-size", encoder], text=True).splitlines()[1]
    code, data, zeroed = map(int, sizes.split()[:3])
    assert 0 < code < FLASH_BUDGET
    assert data == zeroed == 0
    assert subprocess.check_output(["arm-none-eabi-nm", "--undefined-only", encoder]) == b""


def test_it_drives_the_daemon_to_red_and_receives_the_siren_command(site, broker, emulated_port):
    subscriber = broker.subscribe()
    site.configure(f"""
        [mqtt]
        url = "{broker.url}"
        [points.north]
        [boards.stm32]
        port = "{emulated_port}"
        protocol = "framed"
        point = "north"
        identity = "0000f100"
        [outputs.siren]
        board = "stm32"
        channel = 2
    """).start()
    subscriber.wait_for("alerts", kind="movement", level="red", point="north")

    def board_reports(outputs):
        """In its ordinary reports, so this is the emulated board's own word."""
        decoder = FramedDecoder()
        decoder.feed(b"".join(bytes.fromhex(read["hex"]) for read in site.json("tail", "--raw", "-n", 5)))
        return decoder.outputs == outputs

    until(lambda: board_reports(0b10), site.log)
    site.run("silence", "north", "--for", "1h", "--why", "testing")
    until(lambda: board_reports(0), site.log)
    assert not [alert for alert in subscriber.payloads("alerts") if alert["kind"] == "fault"]
