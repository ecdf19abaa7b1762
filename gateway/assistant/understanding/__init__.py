"""Turns a sentence into intents and slots, on the device."""
