"""Agents that learn by playing themselves."""
