"""Forwarding complex questions to a language model off the site."""
