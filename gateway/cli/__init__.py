"""The slopegate command."""
