"""Mémo Tropico for people: its text, its picture and its dialogue."""
