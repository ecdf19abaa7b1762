"""The SQLite store of records and events: the site's evidence, and its outbox."""
