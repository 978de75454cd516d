"""What every service does over HTTP."""
