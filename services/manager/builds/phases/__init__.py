"""The three phases, each of which proposes the next version of the project to the one loop."""
