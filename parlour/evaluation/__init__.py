"""Matches, their intervals, and game records."""
