"""Who plays: how users describe players, where they sit, and the loop that asks them for moves."""
