"""The protocols that other tools speak. Each hands its messages to the switchboard."""
