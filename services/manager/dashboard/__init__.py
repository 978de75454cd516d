"""The web page on which people watch the team and talk to it. It uses the public API only."""
