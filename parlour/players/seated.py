"""A player, checked against a game and made ready to be asked for moves."""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from parlour import registry
from parlour.agents import Agent, reading
from parlour.agents.modes import eval_mode
from parlour.engine import Array, Bot, Game, Settings
from parlour.engine.loop import RANDOM, bot_code
from parlour.players import kinds, loading
from parlour.players.player import Player, PlayerLike
from parlour.players.request import Request
from parlour.players.search import SearchRequest
from parlour.support import PlayerError, checks


@dataclass(eq=False)
class Seated:
    """Every kind of player, in the one form that the `Runner` asks."""

    name: str
    settings: Settings  # With what this player perceives.
    choose: Callable[[Request], object] | None = None  # For a player that Python calls.
    code: int | None = None  # A compiled bot's number in the loop.
    budget: int | None = None
    agent: Agent | None = None  # If it has a network or exact values.
    samples: bool = False  # It draws from its agent's probabilities.
    searches: bool = False  # It is handed a `SearchRequest`.
    stateful: object = None  # The policy, if it keeps its memory under ids.
    thread_safe: bool = False  # Several threads may ask it at once.

    @property
    def has_memory(self) -> bool:
        return self.stateful is not None

    @property
    def is_slow(self) -> bool:
        """Whether it looks ahead, so that few games should wait for it at once."""
        return self.searches or self.budget is not None


def load_agent(player: PlayerLike, id: str, **settings: Any) -> Agent:
    """Return a player that has a network or exact values as an `Agent`, which can `evaluate`.

    Its `settings` say what it perceives, so make its games with `**vars(agent.settings)`.

    Args:
        player: A saved agent or its run's folder, an SB3 model or its file, a bot such as
            "champion", or the solver's policy. It is spelt as in a match.
        id: An id, or a game's name. The player is refused unless it can play there.
        **settings: The game's, where they differ from the id's.
    """
    seated = seat_player(player, *registry.configure_id(id, settings))
    if seated.agent is None:
        raise PlayerError(
            f"player {seated.name} is not an agent, since it has no network and no values. It can "
            "still play in a match, and `bot_actions` gives its moves"
        )
    return seated.agent


def chance(settings: Settings) -> Seated:
    return Seated("chance", settings, code=RANDOM, thread_safe=True)


def seat_player(given: PlayerLike, game: Game, settings: Settings) -> Seated:
    """Load a player, and check that it can play this game, before anything changes."""
    player = loading.load(given, game)
    checks.known_names(f"option of player {player.name}:", player.perception, game.perception)
    if isinstance(player.policy, str):
        seated = _seated_bot(player, game, settings)
    elif player.budget:
        raise PlayerError(f"player {player.name} takes no budget: only a searching bot does")
    else:
        seated = _seated_policy(player, game, dataclasses.replace(settings, **player.perception))
    if player.sample and not (seated.agent and seated.agent.has_policy):
        raise PlayerError(f"player {player.name} cannot sample: only a model with a policy can")
    return seated


def seat_guest(given: PlayerLike, game: Game, settings: Settings, seats: list[int]) -> Seated:
    """As `seat_player`, for one move in these seats of games that others have played so far."""
    player = loading.load(given, game)
    seated = seat_player(player, game, settings)
    if seated.has_memory:
        raise TypeError(
            f"bot_actions takes a player with no memory, since it has not seen the game so far, "
            f"and not {player.name}"
        )
    if isinstance(player.policy, str):  # A seat keeps its own notebook, and not the bot's.
        check_bot(game.bots.get(player.policy, Bot()), settings, seats)
    own = dataclasses.replace(settings, **player.perception) if player.perception else settings
    if any(own.memory(seat) != settings.memory(seat) for seat in seats):
        raise TypeError(
            f"bot_actions shows a player what the seat has remembered, so {player.name} cannot "
            f"have its own {' or '.join(player.perception)}"
        )
    return seated


def agent_of(player: Player, game: Game, settings: Settings) -> Agent | None:
    """Return a loaded player's agent, if it has one, without asking whether it fits the table."""
    policy = player.policy
    if isinstance(policy, str):
        file = game.bots.get(policy, Bot()).file
        return _agent_of_bot(file(settings), game, policy) if file else None
    if kinds.is_sb3(policy):
        from parlour.agents.sb3 import SB3Agent

        return SB3Agent(policy, game, settings)
    return policy if isinstance(policy, Agent) else None


def check_bot(bot: Bot, settings: Settings, seats: Iterable[int]) -> None:
    """Raise a ValueError if the bot says that it cannot play one of these seats."""
    if bot.check:
        for seat in seats:
            bot.check(settings, seat)


def _seated_bot(player: Player, game: Game, settings: Settings) -> Seated:
    name = player.policy
    bot = game.bots.get(name, Bot())
    perception = game.bot_perception(settings) if game.bot_perception else {}
    settings = dataclasses.replace(settings, **perception | player.perception)
    check_bot(bot, settings, range(settings.players))
    budget = bot.budget
    if player.budget:
        if budget is None:
            raise PlayerError(f"the bot {name!r} takes no budget")
        budget = checks.integer("budget", player.budget, 1, bot.max_budget)
    if bot.play:
        return Seated(player.name, settings, bot.play, budget=budget, thread_safe=bot.thread_safe)
    if not bot.kernel and (agent := agent_of(player, game, settings)):
        return _seated_agent(player, agent, dataclasses.replace(settings, **agent.perception))
    return Seated(player.name, settings, code=bot_code(game, name), thread_safe=True)


@functools.cache
def _agent_of_bot(file: Path, game: Game, name: str) -> Agent:
    try:
        agent = reading.read_agent(file, game)
    except ImportError as error:
        raise PlayerError(f"the bot {name!r} cannot play: {error}") from error
    agent.name = str(name)
    return agent


def _seated_policy(player: Player, game: Game, settings: Settings) -> Seated:
    """This is the edge, where a user's function or object becomes a player."""
    policy = player.policy
    if kinds.searches(policy):
        if game.redeal is None:
            raise PlayerError(
                f"player {player.name} searches, but {game.name} has no redeal, so a simulation "
                "would show it what its seat cannot see, or should have had to remember"
            )
        return Seated(player.name, settings, functools.partial(_search, policy), searches=True)
    if agent := agent_of(player, game, settings):
        if fault := agent.misfit(game, settings, player.transfer):
            raise PlayerError(f"player {player.name} {fault}")
        return _seated_agent(player, agent, settings)
    if kinds.has_act(policy):
        return Seated(player.name, settings, functools.partial(_act, policy), stateful=policy)
    return Seated(player.name, settings, functools.partial(_call, policy))


def _seated_agent(player: Player, agent: Agent, settings: Settings) -> Seated:
    choose = functools.partial(_sample if player.sample else _act, agent)
    stateful = agent if agent.has_memory else None
    return Seated(
        player.name,
        settings,
        choose,
        agent=agent,
        samples=player.sample,
        stateful=stateful,
        thread_safe=agent.thread_safe and not agent.has_memory,
    )


def _call(policy: Any, request: Request) -> object:
    with eval_mode(policy):
        return policy(request.observations, request.masks)


def _act(policy: Any, request: Request) -> object:
    with eval_mode(policy):
        return policy.act(request.observations, request.masks, request.ids, request.starts)


def _sample(agent: Agent, request: Request) -> Array:
    probabilities = agent.policy(request.observations, request.masks, request.ids, request.starts)
    return request.draw(probabilities)


def _search(policy: Any, request: Request) -> object:
    with eval_mode(policy):
        return policy.search(SearchRequest(request))
