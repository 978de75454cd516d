"""Getting a machine from bare Python to a running Ollama that holds the team's models."""
