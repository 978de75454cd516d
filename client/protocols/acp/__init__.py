"""The Agent Client Protocol: the team as the agent of an editor."""
