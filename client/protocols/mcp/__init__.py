"""The Model Context Protocol: the team as a set of tools for another assistant."""
