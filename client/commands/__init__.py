"""One module for each group of commands. Slow imports wait inside the command that needs them."""
