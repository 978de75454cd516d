"""What a model may call, and reading its calls."""
