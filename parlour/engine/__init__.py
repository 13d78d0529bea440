"""Runs any game's compiled rules over a batch. `game.py` says what a game must provide."""
