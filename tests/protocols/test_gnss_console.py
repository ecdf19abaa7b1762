from datetime import datetime

import pytest

from firmware_protocol import Sample, Sign
from tests.protocols.decoding import decode, each_byte_dropped, in_chunks, samples, signs, values

AT = datetime.fromisoformat("2026-07-03T01:05:17Z").timestamp()
PLACE = [30.123456, 104.123456, 512.3]


def block(time="2026-07-03,9:5:17", latitude=30.123456, longitude=104.123456, altitude=512.3):
    return (
        f"\r\n时间{time}\r\n\r\n纬度：{latitude:f},经度{longitude:f}\r\n\r\n海拔高度：{altitude:f} 米 "
        "\r\n速度：0.000000 km/h \r\n航向：0.000000 度\r\n正在使用的GPS卫星：6,可见GPS卫星：9"
        "\r\n正在使用的北斗卫星：5,可见北斗卫星：5\r\nPDOP：2.200000,HDOP：1.500000，VDOP：1.600000"
    )


def read(text, encoding="gbk"):
    return decode("gnss-console", text.encode(encoding))


def fix(time):
    return [Sample(*pair, time) for pair in zip(("latitude", "longitude", "altitude"), PLACE, strict=True)]


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_each_fix_is_kept_once_with_its_time_in_utc(encoding):
    assert read(block() * 3 + block("2026-07-03,9:5:18") * 2, encoding) == fix(AT) + fix(AT + 1)


def test_other_builds_spell_it_differently():
    assert read(block("：26-07-03,9:5:17").replace(",", "，")) == fix(AT)


@pytest.mark.parametrize(
    "text",
    [block("2000-00-00,8:0:0", 0, 0, 0), block("1900-00-00,8:0:0"), block(latitude=0, longitude=0)],
    ids=["before a fix", "a place with no date", "a time with no place"],
)
def test_no_fix_gives_no_sample(text):
    decoded = read(text)
    assert (signs(decoded), values(decoded)) == ([Sign.NO_FIX], [])


def test_a_date_guessed_before_the_fix_does_not_cost_the_first_fix():
    decoded = read(block("2080-01-06,8:0:8", 0, 0, 0) * 2 + block())
    assert (signs(decoded), samples(decoded)) == ([Sign.NO_FIX] * 2, fix(AT))


def test_an_early_altitude_of_zero_is_left_out_until_the_real_one_comes():
    assert read(block(altitude=0)) == fix(AT)[:2]
    assert read(block(altitude=0) + block()) == fix(AT)


def test_other_lines_are_not_bad():
    decoded = read("野火 GPS模块测试例程\r\nInfo: started\r\ncount = 3\r\n" + block() + "count = 4\r\n")
    assert (signs(decoded), values(decoded)) == ([Sign.BOOT], PLACE)


def test_no_dropped_byte_gives_a_wrong_value_or_time():
    before, again = block("2026-07-03,9:5:16").encode("gbk"), block().encode("gbk")
    for damaged in each_byte_dropped(again):
        decoded = in_chunks("gnss-console", [before, damaged, again])
        assert samples(decoded) == fix(AT - 1) + fix(AT), damaged.decode("gbk", "replace")


def test_a_dropped_minus_sign_does_not_cross_the_equator():
    decoded = read(block("2026-07-03,9:5:16", latitude=-30.123456) + block())
    assert (signs(decoded), values(decoded)) == ([Sign.BAD], [-30.123456, *PLACE[1:]])


def test_a_true_step_is_believed_when_it_is_printed_again():
    assert samples(read(block("2036-07-03,9:5:17") + block() * 2))[3:] == fix(AT)
    assert values(read(block("2026-07-03,9:5:16") + block(altitude=52.3) * 2))[-1] == 52.3


def test_an_impossible_time_or_place_is_bad():
    for text in (block("2026-02-30,9:5:17"), block(latitude=91)):
        decoded = read(text)
        assert (signs(decoded), values(decoded)) == ([Sign.BAD], [])


@pytest.mark.parametrize("ending", ["\n", "\r", "\r\r\n"])
def test_a_capture_with_other_line_ends(ending):
    assert read(block().replace("\r\n", ending)) == fix(AT)
