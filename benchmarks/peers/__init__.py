"""slopegate beside a plain forwarder and Node-RED, on a pty and a real mosquitto: `make bench`."""
