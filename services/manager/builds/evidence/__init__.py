"""What shows that a request was met."""
