"""The `homecrew` command. It reaches the team through the HTTP API only."""
