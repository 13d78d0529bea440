"""Speed beside the peers, and a gate against regressions. docs/speed.md gives the method."""
