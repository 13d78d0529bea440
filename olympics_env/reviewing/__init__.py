"""Where a player of Animal Olympics throws its chances away, move by move."""
