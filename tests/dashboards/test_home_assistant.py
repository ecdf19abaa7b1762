"""Discovery, judged by rendering its templates on real traffic."""

import json
import re

import jinja2

from gateway.uplink.home_assistant import announcements
from tests.support.slope import one_ranger, settle
from tests.support.waiting import until

ON = 'home_assistant = true\nhealth_every = "0.5s"'
_TEMPLATES = jinja2.Environment(undefined=jinja2.StrictUndefined)


def entities(listener):
    """Each entity's state by its name, as Home Assistant would show it."""
    latest = {message.topic: message.payload for message in list(listener.messages)}
    latest = {topic: body for topic, body in latest.items() if body}  # An empty message clears its topic.

    def render(topic, template):
        return topic in latest and _TEMPLATES.from_string(template).render(
            value_json=json.loads(latest[topic])
        )

    shown = {}
    for entity in (json.loads(body) for topic, body in latest.items() if topic.endswith("/config")):
        available = all(
            render(e["topic"], e["value_template"]) == "online" for e in entity.get("availability", [])
        )
        state = render(entity["state_topic"], entity["value_template"]) if available else "unavailable"
        shown[f"{entity['device']['name']} {entity['name']}"] = state
    return shown


def wait_for(listener, expected):
    until(lambda: expected.items() <= entities(listener).items(), lambda: entities(listener))


def test_entities_follow_the_slope_and_never_show_an_old_value(site, wire, broker):
    home = broker.subscribe()
    one_ranger(site, wire, broker, mqtt=ON, point='stale_after = "1s"').start()
    settle(site, wire)
    calm = {"k12 north Distance": "1.23", "k12 north Level": "normal", "k12 north Data lost": "OFF"}
    wait_for(home, calm | {"k12 gateway Board ranger": "ON", "k12 gateway Archive not writable": "OFF"})
    wire.measure(0.25)
    wait_for(home, {"k12 north Level": "red"})
    wire.unplug()
    lost = {"k12 north Distance": "unavailable", "k12 north Level": "red", "k12 north Data lost": "ON"}
    wait_for(home, lost | {"k12 gateway Board ranger": "OFF"})
    site.stop()
    wait_for(home, {"k12 north Level": "unavailable", "k12 gateway Online": "OFF"})


def test_it_is_announced_again_when_either_side_restarts_and_taken_back_when_unwanted(site, broker):
    def configure(setting, points):
        return site.configure(f'[mqtt]\nurl = "{broker.url}"\n{setting}\n{points}')

    def announced():
        return sum(message.topic.endswith("north_level/config") for message in home.messages)

    home = broker.subscribe()
    configure(ON, "[points.north]\n[points.south]").start()
    wait_for(home, {"k12 south Level": "None"})
    before = announced()
    home.publish("homeassistant/status", "online")
    until(lambda: announced() > before)
    broker.stop()
    broker.start()
    wait_for(home := broker.subscribe(), {"k12 south Level": "None", "k12 gateway Online": "ON"})

    site.stop()
    configure(ON, "[points.north]").start()
    until(lambda: {name.split()[1] for name in entities(home)} == {"gateway", "north"})
    configure("", "[points.north]").call("reload")
    until(lambda: not entities(home))


def test_any_names_give_distinct_ids_that_home_assistant_takes(site):
    points = ["北坡", "南坡", "a.b", "a_b", "a-b", "a", "gateway"]
    site.configure("\n".join(f'[points."{name}"]' for name in points), site_id="国道.12")
    found = announcements(site.config, {name: ["distance", "rain"] for name in points})
    assert all(re.fullmatch(r"homeassistant/\w+/[\w-]+/[\w-]+/config", topic, re.ASCII) for topic in found)
    assert len({entity["unique_id"] for entity in found.values()}) == len(found) == 10 * len(points) + 6
