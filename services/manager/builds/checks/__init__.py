"""What is known about a version of a project, found by running it."""
