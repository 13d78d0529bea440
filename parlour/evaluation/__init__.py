"""Matches, their intervals, gates and rankings."""
