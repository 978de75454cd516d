"""A2A 1.0: asking an agent, and a build as a task."""
