"""Sharing out model time, and counting it."""
