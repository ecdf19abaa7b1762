"""The shipped ACL in mosquitto, and the shipped flow in Node-RED."""

import html
import json
from contextlib import closing

import httpx
import pytest

from tests.dashboards.commanding import TOPIC, report, send
from tests.dashboards.secured import EXAMPLES, PASSWORD, USERS, may_publish, secured_broker
from tests.support.nodered import NodeRed
from tests.support.slope import health, one_ranger, wait_for_alert
from tests.support.waiting import until


def test_the_acl_lets_each_user_do_its_job_and_no_more(site, wire, tmp_path):
    with closing(secured_broker(tmp_path / "broker")) as broker:
        broker.start()
        user = {name: broker.subscribe(login=(name, PASSWORD)) for name in USERS}
        login = f'username = "k12"\npassword_file = "{broker.folder / "password"}"'
        one_ranger(site, wire, broker, mqtt=f'{login}\ncommands = ["ack"]\nhome_assistant = true').start()
        wire.measure(0.25)
        red = user["display"].wait_for("alerts", level="red")
        until(user["display"].records)
        user["homeassistant"].wait_for("config", name="Level")

        writers = {
            TOPIC: {"desk", "collector"},
            "slopegate/k12/alerts": {"k12"},
            "slopegate/k12/office/silent": {"collector"},
            "homeassistant/sensor/slopegate_k12/other/config": {"k12", "homeassistant"},
        }
        for topic, allowed in writers.items():
            assert {name for name in USERS if may_publish(broker, name, topic)} == allowed, topic
        assert send(user["desk"], "ack", alert=red["id"], by="desk")["ok"]
        user["display"].wait_for("alerts", state="acknowledged")

        assert not user["display"].payloads("replies")
        assert not user["k13"].messages
        assert health(site, "mqtt")["error"] is None


@pytest.mark.full
def test_the_flow_shows_alerts_and_acknowledges_them(site, broker, tmp_path):
    flow = json.loads((EXAMPLES / "node-red-flow.json").read_text())
    next(node for node in flow if node["type"] == "mqtt-broker")["port"] = broker.port
    site.configure(
        f'[mqtt]\nurl = "{broker.url}"\ncommands = ["ack", "status"]\n[points.north]\n[points.south]'
    )
    site.start()
    earlier = report(site, "south")
    until(lambda: site.status()["told"] and not health(site, "mqtt")["alerts_waiting"])

    with closing(NodeRed(tmp_path / "node-red", flow)) as red, httpx.Client(trust_env=False) as browser:

        def page():
            return browser.get(f"{red.url}/slopegate").text

        def shown(words):
            return until(lambda: words in html.unescape(page()), lambda: page() + red.log())

        def press(alert, by, origin=red.url):
            form = {"site": "k12", "alert": alert["id"], "by": by, "level": alert["level"]}
            return browser.post(f"{red.url}/slopegate/ack", data=form, headers={"Origin": origin})

        red.start()
        shown(earlier["id"])
        live = report(site, why="裂缝 <script>alert(1)</script>")
        shown("裂缝 <script>")
        assert "<script>alert" not in page()
        assert page().count("<button>") == 2

        assert press(live, "stranger", origin="http://elsewhere.example").status_code == 400
        press(live, " ")
        until(lambda: "<strong>" in page() and "not answered yet" not in page(), page)
        assert f'name="level" value="{live["level"]}"' in page()
        press(live | {"level": "normal"}, "邱工")
        shown("has risen")
        assert press(live, "邱工").status_code == 303
        assert wait_for_alert(site, id=live["id"], state="acknowledged")["by"] == "邱工"
        shown("acknowledged by 邱工")
        assert page().count("<button>") == 1

        site.call("close", alert=earlier["id"], by="li", why="checked")
        until(lambda: earlier["id"] not in page())
        site.stop()
        shown("Offline")
        assert "out of date" not in page()
        broker.stop()
        shown("out of date")
        assert "[error]" not in red.log()
