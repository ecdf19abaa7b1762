"""The floor: the plainest program that forwards a ranger to MQTT. It stores and checks nothing."""

import json
import sys
import time

import paho.mqtt.client as mqtt
import serial


def main(port: str, broker_port: int) -> None:
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", broker_port)
    client.loop_start()
    with serial.Serial(port, 115200) as ranger:
        while True:
            line = ranger.readline().decode("gbk", "replace")
            if line.startswith("距离：") and line.endswith(" m\r\n"):
                reading = {"time": time.time(), "value": float(line[3:-4])}
                client.publish("slopegate/k12/readings", json.dumps(reading), qos=1)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
