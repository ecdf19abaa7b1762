import pytest

from gateway.simulator import FIRMWARE, Scene
from tests.support.site import json_lines, run

CAPTURE = "距离：1.23 m\r\n距离：.24 m\r\n无信号/超出范围\r\n距离：1.25 m"


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
def test_a_capture_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "capture").write_bytes(CAPTURE.encode(encoding))
    done = run("decode", "--protocol", "ranger-console", tmp_path / "capture", "--json")
    assert json_lines(done.stdout) == [
        {"quantity": "distance", "value": each, "unit": "m"} for each in (1.23, 1.25)
    ]
    assert "Samples: 2. No echo or no fix: 1. Bad lines or frames: 1." in done.stderr


def test_standard_input_and_the_boards_time():
    (message,) = FIRMWARE["nmea"]().measure(Scene(), 1_783_040_707)
    first = json_lines(run("decode", "--protocol", "nmea", "-", "--json", input=message.data).stdout)[0]
    assert (first["quantity"], first["time"], first["fix"]) == ("latitude", "2026-07-03T01:05:07Z", 1)


def test_notices_in_words():
    done = run("decode", "--protocol", "ranger-console", "--notices", "-", input=CAPTURE)
    assert done.stdout.splitlines() == ["distance 1.23 m", "bad: 距离：.24 m", "no echo", "distance 1.25 m"]


def test_the_wrong_protocol_and_a_missing_file_are_explained(tmp_path):
    assert "Check --protocol" in run("decode", "--protocol", "nmea", "-", input=CAPTURE, status=1).stderr
    assert "No such file" in run("decode", "--protocol", "nmea", tmp_path / "none", status=2).stderr


def test_noise_that_looks_like_a_byte_order_mark():
    done = run(
        "decode", "--protocol", "ranger-console", "-", "--json", input=b"\xff\xfe" + CAPTURE.encode("gbk")
    )
    assert [each["value"] for each in json_lines(done.stdout)] == [1.23, 1.25]
