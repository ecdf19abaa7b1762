"""The site page and its server."""
