"""Changing and downloading the members' models while the team runs."""
