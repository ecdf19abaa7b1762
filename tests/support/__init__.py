"""Real parts for tests: brokers, ptys and daemons."""
