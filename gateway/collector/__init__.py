"""The office side: many gateways into PostgreSQL. A gateway never imports it."""
