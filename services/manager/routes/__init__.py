"""The manager's HTTP API. Each module builds the router of one subject."""
