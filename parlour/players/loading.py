"""Players that are spelt as text: `recent,notebook=5`, `model.zip,sample`, `my_module:policy`."""

import contextlib
import inspect
import os
import pkgutil
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from parlour.agents import agent_file, reading
from parlour.engine import BotName, Game
from parlour.players import folders
from parlour.players.player import Player, PlayerLike
from parlour.players.source import Source, of_object
from parlour.support import checks, extras, files, options, spelling

# The last option of a spelling. Its value may be a number with commas, as in budget=1,000.
LAST_OPTION = re.compile(r"(.+),\s*([^\W\d][\w-]*(?:=(?:\d[\d,]*|[^,]*))?)", re.DOTALL)
IMPORTABLE = re.compile(r"[\w.]+(?<!\.py):[\w.]+")
TEXT_OPTIONS = "name", "loader", "vecnormalize", "network", "device"


@dataclass(frozen=True)
class FileOptions:
    """The options that say how a player is to be loaded, and not how it plays."""

    loader: Any = None
    vecnormalize: Any = None
    network: type | str | None = None
    device: str | None = None


def parse(text: str) -> Player:
    """Take a player's options out of its text. It is named by that text, unless it has `name=`."""
    source, items = text, []
    while last := LAST_OPTION.fullmatch(source):
        if os.path.exists(os.path.expanduser(source)):  # A file's name may hold commas.
            break
        source = last[1]
        items.append(last[2] if "=" in last[2] else f"{last[2]}=true")
    given: dict[str, Any] = {"name": text}
    for key, word in spelling.pairs("option", items).items():
        if key in ("self", "player"):  # The other names are checked against the game.
            raise TypeError(f"unknown option of player {text}: {key!r}")
        given[key] = word if key in TEXT_OPTIONS else spelling.value(word)
    return Player(source, **given)


def load(given: PlayerLike, game: Game) -> Player:
    """Return the same player, with a `BotName` or a loaded policy in place of any text."""
    player = Player(given)
    if not isinstance(player.policy, str) or isinstance(player.policy, BotName):
        return player
    spelt = _spelt_out(player, game)
    source, name, others = spelt.policy, spelt.name, spelt.options
    if bot := _bot_named(spelt, game):
        others.pop("bot", None)
        name = re.sub(rf"^{source}(?=$|[,(])", bot, name)  # RECENT,notebook=5 is recent,notebook=5.
        return Player(bot, name=name, **others)

    how = FileOptions(**options.take(FileOptions, others))
    try:
        policy, origin = _load(source, game, how)
    except (Exception, SystemExit) as error:
        cause = error if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise ValueError(f"cannot load the player {source!r}: {cause}") from error
    if player.given_name and not origin.identified:  # A file whose loader is a lambda, say.
        origin = replace(origin, options=origin.options | {"name": name}, identified=True)
    loaded = Player(policy, name=name, **others)
    loaded.origin = origin
    return loaded


def seeds_of(player: Player, game: Game) -> list[Player]:
    """Return a player for each seed, if this one names a folder of several. Else return itself."""
    if not isinstance(player.policy, str) or isinstance(player.policy, BotName):
        return [player]
    spelt = _spelt_out(player, game)
    folder = Path(os.path.expanduser(spelt.policy))
    if _bot_named(spelt, game) or "loader" in spelt.options or not folder.is_dir():
        return [player]
    agents = folders.agents_in(folder)
    if len(agents) == 1:
        return [player]
    return [Player(agent.parent, name=spelt.name, **spelt.options) for agent in agents]


def runs_code(player: Player) -> bool:
    """Say whether loading this player, which is not loaded yet, would import or unpickle."""
    if isinstance(player.policy, BotName):
        return False
    spelt = parse(player.policy)
    if {"loader", "network"} & {*spelt.options, *player.options}:
        return True
    file = Path(os.path.expanduser(spelt.policy))
    if not file.exists():
        return bool(IMPORTABLE.fullmatch(spelt.policy))
    if not file.is_dir():
        return _is_sb3_file(file)
    with contextlib.suppress(ValueError):  # Nothing can be loaded from such a folder.
        return any(map(_is_sb3_file, folders.agents_in(file)))
    return False


def _spelt_out(player: Player, game: Game) -> Player:
    """Move the options in its text out of it. Those that were given as keywords win."""
    spelt = parse(player.policy)
    name = player.given_name or (player.name if spelt.name == player.policy else spelt.name)
    given = [*spelt.options.items(), *player.options.items()]
    merged = {checks.canonical(key, game.perception): value for key, value in given}
    return Player(spelt.policy, name=name, **merged)


def _bot_named(spelt: Player, game: Game) -> BotName | None:
    """Return the bot that a player's text names, or None if it names something to load."""
    word, bots = spelt.policy, ["random", *game.bots]
    if checks.flag("the option bot", spelt.options.get("bot", False)):
        is_meant = True
    elif "loader" in spelt.options:
        is_meant = False
    elif checks.canonical(word, bots) in bots:
        if folders.holds_a_run(Path(word)):
            raise ValueError(
                f"{word} is ambiguous, since it is both a bot and a run's folder here: "
                f"write ./{word} for the run, or {word},bot for the bot"
            )
        is_meant = True
    else:  # A bare word that is no folder was meant for a bot, and the error then lists them.
        is_meant = not word or (word.isidentifier() and not os.path.isdir(word))
    return BotName(checks.choice(f"a bot of {game.name}", word, bots)) if is_meant else None


def _load(source: str, game: Game, how: FileOptions) -> tuple[Any, Source]:
    file = files.path(source)
    if not (file.exists() or IMPORTABLE.fullmatch(source)):
        raise ValueError(
            "it is not a bot's name, an existing file or folder, or module:function "
            "(with the module as `import` names it)"
        )
    if file.is_dir() and not how.loader:
        file, *other_seeds = folders.agents_in(file)
        if other_seeds:
            raise ValueError(f"it is a folder of several seeds: name one, such as {file.parent}")
    is_sb3 = not how.loader and _is_sb3_file(file)
    is_agent = not how.loader and agent_file.is_one(file)
    if how.vecnormalize and not is_sb3:
        raise ValueError("vecnormalize= is only for a file that an SB3 model's save() wrote")
    if (how.network or how.device) and not is_agent:
        raise ValueError("network= and device= are only for an agent that Parlour saved")

    paths = [file] if file.exists() else []
    paths += [files.path(how.vecnormalize, "vecnormalize")] if how.vecnormalize else []
    if how.loader:
        policy = _by_loader(file, how.loader)
    elif is_agent:
        policy = reading.read_agent(file, game, how.network, how.device)
    elif is_sb3:
        extras.need("stable_baselines3", "train")
        from parlour.agents import sb3_models

        policy = sb3_models.load(*paths)
    elif file.exists():
        policy = _by_the_game(file, game)
    else:
        policy = _imported(source)

    given = {"loader": how.loader, "network": how.network}
    code = {key: of_object(value) for key, value in given.items() if value}
    names = {key: each.player for key, each in code.items()}
    hashes = {str(path): files.sha256(path) for path in paths}
    return policy, Source(source, names, hashes, all(each.identified for each in code.values()))


def _is_sb3_file(file: Path) -> bool:
    return {"data", "policy.pth"} <= files.names_in(file)


def _imported(source: str) -> Any:
    policy = pkgutil.resolve_name(source)
    if inspect.isclass(policy) or isinstance(policy, str):
        raise TypeError(f"name a function or an instance, not {checks.shown(policy)}")
    return policy


def _by_loader(file: Path, loader: Any) -> Any:
    if not file.exists():
        raise ValueError("loader= needs a file, as in weights.pt,loader=my_module:load")
    if isinstance(loader, str) and IMPORTABLE.fullmatch(loader):
        loader = pkgutil.resolve_name(loader)
    if not callable(loader):
        raise ValueError(f"loader must be module:function, not {checks.shown(loader)}")
    policy = loader(str(file))
    if policy is None or isinstance(policy, str):
        raise ValueError(f"its loader must return a policy, not {checks.shown(policy)}")
    return policy


def _by_the_game(file: Path, game: Game) -> Any:
    if file.suffix.lower() in (".zip", ".npz") and not files.names_in(file):
        raise ValueError(f"it is cut off or damaged, or is not a {file.suffix} file at all")
    policy = pkgutil.resolve_name(game.load_player)(file) if game.load_player else None
    if policy is None:
        raise ValueError(
            f"it is not a file that an SB3 model's save() wrote, nor an agent of {game.name} that "
            "Parlour saved; for a format of your own, add ,loader=my_module:load"
        )
    return policy
