"""The OpenAI chat API, with the agents and the team as its models."""
