import time
from contextlib import closing
from datetime import datetime

import pytest

from gateway.archive.reader import Archive
from gateway.simulator import SimulatedBoard
from tests.support.machine import set_clock
from tests.support.slope import health, one_ranger, settle, wait_for_health, wait_for_samples
from tests.support.waiting import until

YEARS = 3 * 365 * 86400


def seconds(payload):
    return datetime.fromisoformat(payload["time"]).timestamp()


def test_steps_either_way_lose_nothing_raise_nothing_and_are_corrected_later(site, wire, broker):
    began, dashboard = time.time(), broker.subscribe()
    set_clock(site, error=-7200)
    one_ranger(site, wire, broker, more='[patrol]\nevery = "0.5s"').start()
    settle(site, wire)
    assert until(dashboard.records)[0]["doubtful_time"]
    for steps, error in enumerate((YEARS, -YEARS, 0), 1):
        set_clock(site, error=error, synchronised=not error)
        wait_for_health(site, "clock", lambda clock, steps=steps: clock["steps"] == steps)
        wait_for_samples(site, 20)
    wire.line = None
    wait_for_health(site, "disk", lambda disk: not disk["records_waiting"])
    wait_for_health(site, "mqtt", lambda mqtt: not mqtt["backlog"] and not mqtt["alerts_waiting"])

    stored = site.json("export")
    assert len(stored) >= health(site, "boards")["ranger"]["samples"] - 1
    assert all(began - 2 < seconds(each) < time.time() and "doubtful_time" not in each for each in stored)
    assert site.json("alerts") == []
    assert not site.status()["points"]["north"]["assessment"]["velocity_mm_day"]

    until(lambda: len(dashboard.records()) >= len(stored))
    corrections = [
        each["data"] for each in dashboard.payloads("events") if each["data"].get("change") == "corrected"
    ]
    assert [each["shift_s"] for each in corrections] == pytest.approx([7200, -YEARS, YEARS], abs=1)
    received = {each["seq"]: each for each in dashboard.records()}
    for each in stored:
        sent = received[each["seq"]]
        shifts = [
            c["shift_s"]
            for c in corrections
            if sent.get("doubtful_time") and c["from_seq"] <= sent["seq"] <= c["to_seq"]
        ]
        assert seconds(sent) + sum(shifts) == pytest.approx(seconds(each), abs=0.002)
    with Archive(site.state_dir) as archive:
        assert archive.db.execute("SELECT max(time_ms) FROM records").fetchone()[0] > (began + YEARS) * 1000


def test_beidou_time_corrects_a_clock_that_came_up_behind_but_only_for_this_boot(site, wire):
    began = time.time()
    set_clock(site, error=-90000, boot="earlier")
    one_ranger(site, wire).start()
    settle(site, wire)
    site.stop()
    of_earlier_boot = site.json("export")

    set_clock(site, error=-86400, boot="this")
    with closing(SimulatedBoard("gnss-console", site.folder / "gnss").start()) as locator:
        one_ranger(site, wire, more=locator.config("locator", "north")).start()
        wait_for_health(site, "clock", lambda clock: clock["trusted"] and clock["source"] == "gnss")
        site.stop()
    stored = site.json("export")
    assert stored[: len(of_earlier_boot)] == of_earlier_boot
    assert all(each["doubtful_time"] for each in of_earlier_boot)
    assert all(began - 5 < seconds(each) < time.time() for each in stored[len(of_earlier_boot) :])
