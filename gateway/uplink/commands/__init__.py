"""Commands that arrive over MQTT: their forms, and what guards them."""
