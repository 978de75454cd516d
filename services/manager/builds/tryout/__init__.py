"""Trying a web project in the user's own browser, cut off from the manager and the network."""
