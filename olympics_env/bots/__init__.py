"""The bots of Animal Olympics. None reads a face-down card or the unseen part of the stack."""

from olympics_env.bots import champion, planner, search
from olympics_env.bots.proportional import proportional
from parlour.kit import Bot

BOTS = {
    "proportional": Bot(kernel=proportional),
    "planner": planner.BOT,
    "search": search.BOT,
    "champion": champion.BOT,
}
