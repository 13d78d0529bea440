"""Ground truth for small games: the solution, and best responses."""
