"""A broker with passwords and the shipped ACL."""

import subprocess
from pathlib import Path

import paho.mqtt.client as mqtt

from tests.support.broker import Broker
from tests.support.waiting import until

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
PASSWORD = "broker-pass-09be"
USERS = ("k12", "k13", "display", "homeassistant", "desk", "collector")


def secured_broker(folder):
    folder.mkdir()
    (folder / "password").write_text(PASSWORD)
    (folder / "users").write_text("".join(f"{user}:{PASSWORD}\n" for user in USERS))
    subprocess.run(["mosquitto_passwd", "-U", folder / "users"], check=True)
    return Broker(folder, f"password_file {folder / 'users'}\nacl_file {EXAMPLES / 'mosquitto.acl'}")


def may_publish(broker, user, topic):
    """Only MQTT 5 tells a publisher that it was denied."""
    client, reasons = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, protocol=mqtt.MQTTv5), []
    client.username_pw_set(user, PASSWORD)
    client.on_publish = lambda _c, _u, _mid, reason, _p: reasons.append(reason)
    client.connect("127.0.0.1", broker.port)
    client.publish(topic, b"", 1)
    until(lambda: client.loop(0) or reasons)
    client.disconnect()
    return reasons[0] != "Not authorized"
