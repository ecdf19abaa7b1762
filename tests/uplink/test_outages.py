"""Whatever the broker does, all that is committed arrives, and no `seq` means two things."""

import signal
from contextlib import closing

import pytest

from tests.support.broker import Broker
from tests.support.slope import health, one_ranger, settle, wait_for_alert, wait_for_health, wait_for_samples
from tests.support.waiting import until
from tests.support.wire import distance_line


@pytest.fixture
def broker(tmp_path):
    """It keeps the dashboard's session over a restart, so any loss would be the gateway's."""
    with closing(Broker(tmp_path / "broker", "allow_anonymous true\npersistence true")) as broker:
        yield broker.start()


def assert_all_arrives(site, wire, dashboard):
    wire.line = None

    def complete():
        stored = site.json("export")
        return (
            stored
            if {each["seq"] for each in stored} <= {each["seq"] for each in dashboard.records()}
            else None
        )

    wait_for_health(site, "disk", lambda disk: not disk["records_waiting"])
    stored = until(complete, site.log)
    for alert in site.json("alerts"):
        dashboard.wait_for("alerts", seq=alert["seq"])
    meanings = {}
    for each in stored + dashboard.records() + dashboard.payloads("alerts"):
        assert meanings.setdefault(each["seq"], each) == each
    assert [each.get("prev", each["seq"] - 1) for each in stored] == [
        0,
        *(each["seq"] for each in stored[:-1]),
    ]
    return stored


@pytest.mark.parametrize("outage", ["stopped", "frozen", "absent at start"])
def test_nothing_is_lost_in_an_outage(site, wire, broker, outage):
    dashboard = broker.subscribe()
    if outage == "absent at start":
        broker.stop()
    one_ranger(site, wire, broker).start()
    settle(site, wire)
    if outage != "absent at start":
        until(dashboard.records)
        broker.freeze() if outage == "frozen" else broker.stop()
    wire.measure(0.25)
    wait_for_alert(site, level="red")
    wait_for_health(site, "mqtt", lambda mqtt: mqtt["state"] == "disconnected" and mqtt["backlog"])
    assert not any(site.status()["told"].values())
    broker.thaw() if outage == "frozen" else broker.start()
    assert_all_arrives(site, wire, dashboard)
    wait_for_health(site, "mqtt", lambda mqtt: not mqtt["backlog"] and not mqtt["alerts_waiting"])


def test_a_kill_in_an_outage_loses_nothing_committed_and_alerts_overtake_the_backlog(site, wire, broker):
    dashboard = broker.subscribe()
    broker.stop()
    one_ranger(site, wire, broker).start()
    settle(site, wire)
    wire.write(distance_line(1.23) * 5000)
    wire.measure(0.25)
    red = wait_for_alert(site, level="red")
    site.call("ack", alert=red["id"], by="duty")
    site.stop(signal.SIGKILL)
    committed = site.json("export")
    site.start()
    wait_for_samples(site, 10)
    broker.start()
    assert assert_all_arrives(site, wire, dashboard)[: len(committed)] == committed
    topics = [message.topic.rpartition("/")[2] for message in dashboard.messages]
    assert topics.index("alerts") < topics.index("readings")
    assert 50 < topics.count("readings") < len(committed) / 10
    assert [each["id"] for each in site.json("alerts") if each["kind"] == "movement"] == [red["id"]]


def test_a_replaced_broker_gets_the_retained_state_again_and_the_will(site, wire, tmp_path):
    with closing(Broker(tmp_path / "forgetful").start()) as broker:
        one_ranger(site, wire, broker, interval="1h").start()
        settle(site, wire)
        broker.subscribe().wait_for("points/north/state", level="normal")
        broker.stop(signal.SIGKILL)
        wait_for_health(site, "mqtt", lambda mqtt: mqtt["state"] == "disconnected")
        broker.start()

        def retained():
            late = broker.subscribe()
            late.publish("slopegate/k12/marker", {"last": True})
            late.wait_for("marker")
            return {message.topic for message in late.messages if message.retained}

        wanted = {f"slopegate/k12/{each}" for each in ("status", "health", "points/north/state")}
        until(lambda: retained() == wanted)
        dashboard = broker.subscribe()
        dashboard.wait_for("status", state="online")
        site.stop(signal.SIGKILL)
        dashboard.wait_for("status", state="offline")


def test_a_clean_stop_delivers_the_open_interval_says_offline_and_repeats_nothing(site, wire, broker):
    dashboard = broker.subscribe()
    one_ranger(site, wire, broker, interval="1h").start()
    settle(site, wire)
    dashboard.wait_for("status", state="online")
    assert site.stop() == 0
    dashboard.wait_for("status", state="offline")
    assert len(site.json("export")) >= 1
    site.start()
    assert_all_arrives(site, wire, dashboard)
    assert health(site, "mqtt")["error"] is None


@pytest.mark.parametrize(
    ("version", "limit"),
    [("5", "max_packet_size"), ("5", "message_size_limit"), ("3.1.1", "max_packet_size")],
)
def test_a_brokers_size_limit_blocks_nothing(site, wire, tmp_path, version, limit):
    with closing(Broker(tmp_path / "small", f"allow_anonymous true\n{limit} 4000").start()) as broker:
        dashboard = broker.subscribe()
        one_ranger(site, wire, broker, mqtt=f'version = "{version}"').start()
        settle(site, wire)
        wire.write(distance_line(1.23) * 500)
        assert len(assert_all_arrives(site, wire, dashboard)) > 400


@pytest.mark.parametrize("how", ["reload", "restart"])
def test_a_removed_point_leaves_no_retained_level(site, broker, how):
    north = f'[mqtt]\nurl = "{broker.url}"\n[points.north]\n'
    dashboard = broker.subscribe()
    site.configure(north + "[points.south]").start()
    dashboard.wait_for("south/state", level="unknown")
    if how == "reload":
        site.configure(north).call("reload")
    else:
        site.stop()
        site.configure(north).start()
    until(lambda: any(each.topic.endswith("south/state") and not each.payload for each in dashboard.messages))
    later = broker.subscribe()
    later.wait_for("north/state", level="unknown")
    assert not later.payloads("south/state")
