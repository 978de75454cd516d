"""What the manager, the agents and the command line all need."""
