"""The printed report of a month or a shift."""
