"""Tells people off site: chat groups, webhooks and mail."""
