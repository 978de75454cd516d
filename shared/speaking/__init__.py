"""Turning a message and its thread into a persona's reply."""
