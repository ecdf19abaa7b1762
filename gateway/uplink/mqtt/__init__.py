"""The link to the broker. The archive, with a cursor into it, is the outbox."""
