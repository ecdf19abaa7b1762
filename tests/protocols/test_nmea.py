from datetime import datetime
from itertools import permutations

import pytest

from firmware_protocol import RTK_FIXED, Sample, Sign
from firmware_protocol.nmea import NmeaDecoder
from gateway.simulator.locators import sentence
from tests.protocols.decoding import (
    decode,
    each_bit_flipped,
    each_byte_dropped,
    in_chunks,
    samples,
    signs,
    values,
)

PLACE = "3007.50000,N,10415.00000,E"


def gga(clock, quality=1, place=PLACE, talker="GN"):
    return sentence(f"{talker}GGA,{clock},{place},{quality},11,1.5,512.3,M,-31.0,M,,")


def rmc(clock, date="030726", mode=",A"):
    return sentence(f"GNRMC,{clock},A,{PLACE},0.0,0.0,{date},,{mode}")


def at(text):
    return datetime.fromisoformat(f"{text}Z").timestamp()


def fix(time, quality=1):
    place = {"latitude": 30.125, "longitude": 104.25, "altitude": 512.3}
    return [Sample(quantity, value, time, quality) for quantity, value in place.items()]


def times(data):
    return [each.time for each in samples(decode("nmea", data)) if each.quantity == "latitude"]


def test_the_checksum_matches_a_sentence_worked_out_elsewhere():
    line = b"$GPGGA,123519,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,*47\r\n"
    assert values(decode("nmea", line)) == pytest.approx([48.1173, 11.5166666667, 545.4], abs=1e-9)


@pytest.mark.parametrize("talker", ["GN", "GP", "BD", "GB", "GL", "GA"])
def test_every_talker_is_read_and_no_date_is_invented(talker):
    assert decode("nmea", gga("010507", talker=talker)) == fix(None)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_any_order_gives_one_prompt_fix_with_its_quality_and_date(order):
    decoder = NmeaDecoder()
    for second in range(7, 10):
        clock = f"01050{second}.00"
        lines = [gga(clock, RTK_FIXED), rmc(clock), sentence(f"GNGLL,{PLACE},{clock},A,A")]
        decoded = decoder.feed(b"".join(lines[index] for index in order))
        assert decoded == fix(at(f"2026-07-03T01:05:0{second}"), RTK_FIXED)


def test_the_date_turns_at_midnight_without_being_told():
    expected = [at("2026-12-31T23:59:59"), at("2027-01-01T00:00:00"), at("2027-01-01T00:00:01")]
    rest = gga("235959") + gga("000000") + gga("000001")
    assert times(rmc("235959", "311226") + rest) == expected
    assert times(sentence("GNZDA,235958.50,31,12,2026,00,00") + rest) == expected


def test_a_date_guessed_before_the_fix_is_not_used():
    decoded = decode(
        "nmea", sentence("GPRMC,000016,V,8960.0000,N,00000.0000,E,0,0,060180,,,N") + gga("010507")
    )
    assert (signs(decoded), samples(decoded)) == ([Sign.NO_FIX], fix(None))


def test_receivers_that_send_no_gga():
    assert decode("nmea", rmc("010507", mode="")) == fix(at("2026-07-03T01:05:07"))[:2]
    assert decode("nmea", sentence(f"GNGNS,010507,{PLACE},NRA,11,1.5,512.3,-31.0,,")) == fix(None, RTK_FIXED)
    assert decode("nmea", sentence(f"GPGLL,{PLACE},010507,A")) == fix(None)[:2]


def test_south_and_west_are_negative():
    assert values(decode("nmea", gga("010507", place="0030.0,S,00015.0,W")))[:2] == [-0.5, -0.25]


@pytest.mark.parametrize(
    "line",
    [
        gga("010507", 0),
        gga("", 0, ",,,"),
        gga("010507", place="0000.0,N,00000.0,E"),
        rmc("010507", mode=",N"),
    ],
)
def test_no_fix(line):
    assert [each.sign for each in decode("nmea", line)] == [Sign.NO_FIX]


@pytest.mark.parametrize(
    "place", ["9100.0,N,10415.0,E", "3061.0,N,10415.0,E", "3007.5,,10415.0,E", "nan,N,1e9,E"]
)
def test_an_impossible_place_is_bad(place):
    assert [each.sign for each in decode("nmea", gga("010507", place=place))] == [Sign.BAD]


def test_comments_and_unused_sentences_are_not_bad():
    unused = (
        sentence("BDGSV,1,1,01,07,62,183,41") + sentence("PGRMC,A,218.8,100") + sentence("GPTXT,01,01,01,OK")
    )
    assert decode("nmea", b"# Name: a receiver\n" + unused) == []


def test_binary_messages_between_sentences_hide_nothing():
    decoded = decode("nmea", b"\xb5\x62\x01$A" + gga("010507"))
    assert (signs(decoded), samples(decoded)) == ([Sign.BAD], fix(None))


def test_damage_never_gives_a_wrong_sample():
    line = gga("010507").strip()
    for damaged in each_byte_dropped(line):
        assert [each.sign for each in in_chunks("nmea", [damaged])] == [Sign.BAD]
    for damaged in each_bit_flipped(line):
        assert samples(in_chunks("nmea", [damaged])) in ([], fix(None))


def test_an_occasional_gga_still_gives_its_altitude():
    data = b"".join(rmc(f"01050{second}") for second in range(6)) + gga("010505")
    assert samples(decode("nmea", data))[-3:] == fix(at("2026-07-03T01:05:05"))
