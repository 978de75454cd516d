"""One app that serves any persona."""
