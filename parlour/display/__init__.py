"""Pictures and text tables."""
