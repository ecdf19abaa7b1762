"""A real mosquitto on a free loopback port, and a subscriber to it."""

import getpass
import json
import os
import shutil
import signal
import subprocess
import threading
from typing import NamedTuple

import paho.mqtt.client as mqtt

from tests.support.waiting import PATIENCE, free_port, listening, until


class Broker:
    def __init__(self, folder, settings="allow_anonymous true"):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.settings = settings
        self.process = None
        self._subscribers = []

    def start(self):
        program = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin:/usr/local/sbin")
        assert program, "mosquitto is missing: sudo apt-get install mosquitto"
        config = self.folder / "mosquitto.conf"
        config.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\nset_tcp_nodelay true\n"
            f"max_queued_messages 1000000\npersistence_location {self.folder}/\n{self.settings}\n"
        )
        with (self.folder / "mosquitto.log").open("a") as log:
            self.process = subprocess.Popen([program, "-c", config], stdout=log, stderr=log)
        until(lambda: listening(self.port), self.log)
        return self

    def log(self):
        return (self.folder / "mosquitto.log").read_text()

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def stop(self, how=signal.SIGTERM):
        """With `persistence true` in the settings, SIGTERM keeps subscribers' sessions."""
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            self.thaw()
            self.process.wait()

    def subscribe(self, topic="#", **options):
        self._subscribers.append(Subscriber(self.port, topic, **options))
        return self._subscribers[-1]

    def close(self):
        self.stop(signal.SIGKILL)
        for subscriber in self._subscribers:
            subscriber.close()


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    qos: int


class Subscriber:
    """Keeps every message, and comes back by itself when the broker does."""

    def __init__(self, port, topic, login=None, tls=None):
        self.messages = []
        self.subscribed = threading.Event()
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, f"test-{id(self)}", clean_session=False)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, 1)
        self.client.on_subscribe = lambda *_: self.subscribed.set()
        self.client.on_disconnect = lambda *_: self.subscribed.clear()
        self.client.on_message = lambda _, __, m: self.messages.append(
            Message(m.topic, m.payload, m.retain, m.qos)
        )
        self.client.reconnect_delay_set(0.05, 0.05)
        if login:
            self.client.username_pw_set(*login)
        if tls:
            self.client.tls_set_context(tls)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert self.subscribed.wait(PATIENCE)

    def payloads(self, ending):
        """The decoded payloads of topics that end in `/ending`."""
        return [
            json.loads(m.payload) for m in list(self.messages) if m.topic.endswith(f"/{ending}") and m.payload
        ]

    def records(self):
        return [record for batch in self.payloads("readings") for record in batch]

    def wait_for(self, ending, **fields):
        """The first payload with these fields."""

        def found():
            return next((p for p in self.payloads(ending) if fields.items() <= p.items()), None)

        return until(found, lambda: f"{ending} with {fields}; saw {self.payloads(ending)[-5:]}")

    def publish(self, topic, payload, retain=False):
        body = payload if isinstance(payload, bytes | str) else json.dumps(payload)
        self.client.publish(topic, body, 1, retain).wait_for_publish(PATIENCE)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()
