"""The errors and the warning that users may want to catch."""


class IllegalActionError(ValueError):
    """An action that the mask forbids, under `on_illegal="raise"`. No game has changed."""


class PlayerError(ValueError):
    """An opponent, or a player in a match, that cannot play. The message names it."""


class DivergedError(ValueError):
    """A network's weights or outputs are no longer finite numbers."""


class ForfeitWarning(UserWarning):
    """A game was lost by an illegal action. Given once per environment."""
