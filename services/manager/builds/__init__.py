"""Turning a request into a project that was really run."""
