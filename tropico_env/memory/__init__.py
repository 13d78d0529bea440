"""What a player remembers."""

from tropico_env.memory.measure import memory_report

__all__ = ["memory_report"]
