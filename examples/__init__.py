"""One script for each question, on public names only."""
