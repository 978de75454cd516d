"""The manager: routes, moderates and records every message."""
