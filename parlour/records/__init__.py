"""Stored games: their records, their files and their replay."""
