import pytest

from firmware_protocol import Notice, Sample, Sign, ranger_poll
from tests.protocols.decoding import decode, each_byte_dropped, samples, signs, values

encodings = pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
CHATTER = [
    "配置 ESP8266 ...", "AT测试.....", "AT+CWMODE=2", "OK", "WIFI:slope", "ucCh=1", "+IPD,0,10:GET_DIST",
    "SEND OK", "0,CONNECT", "DIST:1.23 m",
]  # fmt: skip


@encodings
def test_the_console_tells_distances_no_echo_and_boots(encoding):
    text = "\r\nWiFi + 超声波 整合成功！\r\n距离：1.23 m\r\n无信号/超出范围\r\n距离：0.29 m\n"
    assert decode("ranger-console", text.encode(encoding)) == [
        Notice(Sign.BOOT),
        Sample("distance", 1.23),
        Notice(Sign.NO_ECHO),
        Sample("distance", 0.29),
    ]


@encodings
@pytest.mark.parametrize("ending", ["\r\n", "\n", ""])
def test_chatter_is_not_bad_and_hides_no_reading(encoding, ending):
    text = "".join(f"{chatter}{ending}距离：1.23 m\r\n" for chatter in CHATTER)
    assert decode("ranger-console", text.encode(encoding)) == [Sample("distance", 1.23)] * len(CHATTER)


@encodings
@pytest.mark.parametrize("before", ["", "AT测试.....", "ucCh=1"])
def test_a_dropped_byte_costs_its_line_and_is_counted(encoding, before):
    for line in each_byte_dropped("距离：1.23 m".encode(encoding)):
        decoded = decode(
            "ranger-console", before.encode(encoding) + line + "\r\n距离：2.50 m\r\n".encode(encoding)
        )
        assert (signs(decoded), values(decoded)) == ([Sign.BAD], [2.5]), line


def test_a_dropped_line_end_loses_nothing():
    assert values(decode("ranger-console", "距离：1.23 m\r距离：1.24 m距离：1.25 m".encode("gbk"))) == [
        1.23,
        1.24,
        1.25,
    ]


def test_noise_that_looks_like_half_a_character_does_not_hide_the_reading_after_it():
    decoded = decode("ranger-console", b"\x1b\x81" + "距离：1.23 m\r\n".encode("gbk"))
    assert (signs(decoded), values(decoded)) == ([Sign.BAD], [1.23])
    assert decoded[0].detail.isprintable()


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("DIST:1.23 m", [Sample("distance", 1.23)]),
        ("DIST:1.23", [Sample("distance", 1.23)]),
        ("DIST:-1.00 m", [Notice(Sign.NO_ECHO)]),
        ("DIST:无信号", [Notice(Sign.NO_ECHO)]),
        ("DIST:0.00 m", [Notice(Sign.NO_ECHO, "nothing measured yet")]),
        ("OK", [Notice(Sign.REPLY, "OK")]),
        ("BUZZER:1", [Notice(Sign.REPLY, "BUZZER:1")]),
        ("LED1:0 LED2:1 LED3:0", [Notice(Sign.REPLY, "LED1:0 LED2:1 LED3:0")]),
        ("GPS:0.0,0.0,0,0/0,--:--:--", [Notice(Sign.NO_FIX)]),
        (
            "GPS:30.123456,104.123456,512.3,12/14,09:05:07",
            [Sample("latitude", 30.123456), Sample("longitude", 104.123456), Sample("altitude", 512.3)],
        ),
        (
            "GPS:30.123456,104.123456,0,3/14,09:05:07",
            [Sample("latitude", 30.123456), Sample("longitude", 104.123456)],
        ),
        ("DIST:1.23 mm", [Notice(Sign.BAD, "DIST:1.23 mm")]),
        ("DIST:nan", [Notice(Sign.BAD, "DIST:nan")]),
    ],
)
@encodings
def test_polled_replies(reply, expected, encoding):
    assert decode("ranger-poll", f"{reply}\r\n".encode(encoding)) == expected


def test_a_polled_reply_with_a_dropped_byte_is_bad():
    for line in each_byte_dropped(b"DIST:1.23"):
        for unit in (b"", b" m"):
            assert [each.sign for each in decode("ranger-poll", line + unit + b"\r\n")] == [Sign.BAD]


def test_the_previous_reply_again_is_not_a_new_reading():
    decoder = ranger_poll.RangerPollDecoder()
    decoder.sent(ranger_poll.buzzer(True))
    assert decoder.feed(b"DIST:1.23 m\r\n") == [Notice(Sign.REPLY, "DIST:1.23 m")]
    decoder.sent(ranger_poll.GET_DIST)
    assert samples(decoder.feed(b"DIST:1.23 m\r\n")) == [Sample("distance", 1.23)]


def test_commands():
    assert ranger_poll.buzzer(True) == b"CMD_BUZZER_1_END\r\n"
    assert ranger_poll.buzzer(False) == b"CMD_BUZZER_0_END\r\n"
    assert ranger_poll.led(2, True) == b"CMD_LED_2_1_END\r\n"
    with pytest.raises(ValueError, match="LEDs 1 to 3"):
        ranger_poll.led(4, True)
