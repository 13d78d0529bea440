"""The bots of Animal Olympics. None reads a face-down card or the unseen part of the stack."""

from olympics_env.bots import champion, planner, search
from olympics_env.bots.proportional import proportional
from parlour.kit import Bot

BOTS = {
    "proportional": Bot(kernel=proportional),
    "planner": Bot(play=planner.play, thread_safe=True),
    "search": Bot(play=search.play, budget=16, max_budget=1000, thread_safe=True),
    "champion": Bot(file=champion.file),
}
