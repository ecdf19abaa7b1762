"""Read-only views of a site, from the daemon when it runs and else from the archive."""
