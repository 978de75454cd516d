"""Reviewing a change that someone else has made: the tests, a reading of the diff, and proof of what that finds."""
