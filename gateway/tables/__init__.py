"""Reads tables of measurements as field people save them."""
