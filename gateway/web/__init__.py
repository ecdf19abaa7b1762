"""The site page and the printable report."""
