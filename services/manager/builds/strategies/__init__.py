"""The ways to come by the next version. None of them can call its own work verified."""
