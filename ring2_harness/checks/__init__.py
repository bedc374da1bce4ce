"""One module for each check. Each takes evidence or a Run and gives findings."""
