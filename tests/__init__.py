"""A regular package, or an installed one of this name (pgx has one) would hide it."""
