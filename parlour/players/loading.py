"""Players that are spelt as text: `recent,notebook=5`, `model.zip,sample`, `my_module:policy`."""

import inspect
import json
import os
import pkgutil
import re
from pathlib import Path
from typing import Any

from parlour.engine import Game
from parlour.players.player import Player, Source, of_object
from parlour.support import checks, extras, files, spelling

# The last option of a spelling. Its value may be a number with commas, as in budget=1,000.
LAST_OPTION = re.compile(r"(.+),\s*([^\W\d][\w-]*(?:=(?:\d[\d,]*|[^,]*))?)", re.DOTALL)
IMPORTABLE = re.compile(r"[\w.]+(?<!\.py):[\w.]+")
FILE_OPTIONS = "loader", "vecnormalize", "network"
TRAINERS_LOADER = "parlour.training.archive:load_player"


def parse(text: str) -> Player:
    """The player's source and options, apart. It is named by its text, unless that has `name=`."""
    source, items = text, []
    while last := LAST_OPTION.fullmatch(source):
        if os.path.exists(os.path.expanduser(source)):  # A file's name may hold commas.
            break
        source = last[1]
        items.append(last[2] if "=" in last[2] else f"{last[2]}=true")
    options: dict[str, Any] = {"name": text}
    for key, word in spelling.pairs("option", items).items():
        if key in ("self", "player"):  # The other names are checked against the game.
            raise TypeError(f"unknown option of player {text}: {key!r}")
        options[key] = word if key in ("name", *FILE_OPTIONS) else spelling.value(word)
    return Player(source, **options)


def is_bot(player: Player) -> bool:
    """Whether a parsed player's source is a bare word, and so is taken for a bot's name."""
    source = player.policy
    is_word = isinstance(source, str) and (source.isidentifier() or not source)
    return is_word and "loader" not in player.perception


def load(given: Any, game: Game) -> Player:
    """The same player, with a bot's proper name or a loaded policy in place of any text."""
    player, bots = Player(given), ["random", *game.bots]
    if not isinstance(player.policy, str) or player.policy in bots:
        return player
    spelt = _spelt_out(player, game)
    source, name, options = spelt.policy, spelt.name, spelt.options
    if is_bot(spelt) and (checks.canonical(source, bots) in bots or not os.path.isdir(source)):
        bot = checks.choice(f"a bot of {game.name}", source, bots)
        name = re.sub(rf"^{source}(?=$|[,(])", bot, name)  # RECENT,notebook=5 is recent,notebook=5.
        return Player(bot, name=name, **options)
    for_file = {key: options.pop(key) for key in FILE_OPTIONS if key in options}
    try:
        policy, origin = _load(source, game, **for_file)
    except (Exception, SystemExit) as error:
        cause = error if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise ValueError(f"cannot load the player {source!r}: {cause}") from error
    if player.given_name and not origin.identified:  # A file whose loader is a lambda, say.
        origin = Source(source, origin.options | {"name": name}, origin.sha256)
    loaded = Player(policy, name=name, **options)
    loaded.origin = origin
    return loaded


def seeds_of(player: Player, game: Game) -> list[Player]:
    """A player for each seed, if this one names the folder of a run with several. Else itself."""
    if not isinstance(player.policy, str):
        return [player]
    spelt, bots = _spelt_out(player, game), ["random", *game.bots]
    folder = Path(os.path.expanduser(spelt.policy))
    seeds = _seed_folders(folder)
    if not seeds or "loader" in spelt.perception or checks.canonical(spelt.policy, bots) in bots:
        return [player]
    run = folder / "run.json"
    if run.is_file() and not json.loads(run.read_bytes()).get("finished"):
        raise ValueError(f"the run in {folder} has not finished: go on with it by --resume")
    return [Player(seed, name=spelt.name, **spelt.options) for seed in seeds]


def _spelt_out(player: Player, game: Game) -> Player:
    """With the options in its text moved out of it. Those that were given as keywords win."""
    spelt = parse(player.policy)
    name = player.given_name or (player.name if spelt.name == player.policy else spelt.name)
    given = [*spelt.options.items(), *player.options.items()]
    options = {checks.canonical(key, game.perception): value for key, value in given}
    return Player(spelt.policy, name=name, **options)


def _load(
    source: str, game: Game, loader: Any = None, vecnormalize: Any = None, network: Any = None
) -> tuple[Any, Source]:
    file = files.path(source)
    if not (file.exists() or IMPORTABLE.fullmatch(source)):
        raise ValueError(
            "it is not a bot's name, an existing file or folder, or module:function "
            "(with the module as `import` names it)"
        )
    if file.is_dir() and not loader:
        file = _agent_in(file)
    is_sb3 = not loader and {"data", "policy.pth"} <= files.names_in(file)
    if vecnormalize and not is_sb3:
        raise ValueError("vecnormalize= is only for a file that an SB3 model's save() wrote")
    if network and (is_sb3 or loader or not file.exists()):
        raise ValueError("network= is only for an agent that `parlour train` saved")
    paths = [file] if file.exists() else []
    paths += [files.path(vecnormalize, "vecnormalize")] if vecnormalize else []
    if loader:
        policy = _by_loader(file, loader)
    elif not paths:
        policy = _imported(source)
    elif is_sb3:
        extras.need("stable_baselines3", "train")
        policy = pkgutil.resolve_name("parlour.players.sb3_models:load")(*paths)
    else:
        policy = _by_parlour(file, game, network)
    given = {"loader": loader, "network": network}
    code = {key: of_object(value) for key, value in given.items() if value}
    options = {key: each.player for key, each in code.items()}
    hashes = {str(path): files.sha256(path) for path in paths}
    return policy, Source(source, options, hashes, all(each.identified for each in code.values()))


def _agent_in(folder: Path) -> Path:
    """The model in a run's folder, whether `parlour train` or a sample script wrote it."""
    for pattern in "agent.npz", "weights.npz", "[!.]*.zip":
        if len(found := list(folder.glob(pattern))) == 1:
            return found[0]
    inside = _seed_folders(folder) or [*folder.glob("*.zip"), *folder.glob("*.npz")]
    example = f", such as {min(inside)}" if inside else ""
    raise ValueError(f"it is a folder with no single agent: name one in it{example}")


def _seed_folders(folder: Path) -> list[Path]:
    seeds = [agent.parent for agent in folder.glob("seed-*/agent.npz")]
    return sorted(seeds, key=lambda seed: (len(seed.name), seed.name))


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


def _by_parlour(file: Path, game: Game, network: Any) -> Any:
    if file.suffix.lower() in (".zip", ".npz") and not files.names_in(file):
        raise ValueError(f"it is cut off or damaged, or is not a {file.suffix} file at all")
    policy = pkgutil.resolve_name(TRAINERS_LOADER)(file, game, network)
    if policy is None and game.load_player:
        policy = pkgutil.resolve_name(game.load_player)(file)
    if policy is None:
        raise ValueError(
            f"it is not a file that an SB3 model's save() wrote, nor an agent of {game.name} that "
            "Parlour saved; for a format of your own, add ,loader=my_module:load"
        )
    return policy
