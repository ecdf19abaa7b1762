"""Everything that tells people off the box: MQTT and the notifiers."""
