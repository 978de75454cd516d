"""A2A 1.0 and 0.3: asking an agent, and a build as a task."""
