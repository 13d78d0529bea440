"""Players that are spelt as text: `recent,notebook=5`, `model.zip,sample`, `my_module:policy`."""

import inspect
import os
import pkgutil
import re
import zipfile
from pathlib import Path
from typing import Any

from parlour import checks, extras, files, spelling
from parlour.engine.game import Game
from parlour.players.player import Player

# The last option of a spelling. Its value may be a number with commas, as in budget=1,000.
LAST_OPTION = re.compile(r"(.+),\s*([^\W\d][\w-]*(?:=(?:\d[\d,]*|[^,]*))?)", re.DOTALL)
IMPORTABLE = re.compile(r"[\w.]+(?<!\.py):[\w.]+")
FILE_OPTIONS = "loader", "vecnormalize"


def parse(text: str) -> Player:
    """The player's source and options, apart. It is named by its text, unless that has `name=`."""
    source, items = text, list[str]()
    while not os.path.isfile(os.path.expanduser(source)) and (
        last := LAST_OPTION.fullmatch(source)
    ):
        source = last[1]
        items.append(last[2] if "=" in last[2] else f"{last[2]}=true")
    written = spelling.pairs("option", items)
    if clash := written.keys() & {"self", "player"}:  # The rest are checked against the game.
        raise TypeError(f"unknown option of player {text}: {clash.pop()!r}")
    options: dict[str, Any] = {"name": text}
    options |= {
        key: word if key in ("name", *FILE_OPTIONS) else spelling.value(word)
        for key, word in written.items()
    }
    return Player(source, **options)


def is_bot(player: Player) -> bool:
    """Whether a parsed player's source is a bare word, and so must be a bot's name."""
    source = player.policy
    is_word = isinstance(source, str) and (source.isidentifier() or not source)
    return is_word and "loader" not in player.perception


def load(player: Player, game: Game) -> Player:
    """The same player, with a bot's proper name or a loaded policy in place of any text."""
    return load_with_files(player, game)[0]


def load_with_files(player: Player, game: Game) -> tuple[Player, list[Path]]:
    """As `load`, with the files that were read."""
    text = player.policy
    bots = ["random", *game.bots]
    if not isinstance(text, str) or text in bots:
        return player, []
    spelt = parse(text)
    name = player.given_name or (player.name if spelt.name == text else spelt.name)
    options = {checks.canonical(k, game.perception): v for k, v in spelt.perception.items()}
    options |= {checks.canonical(k, game.perception): v for k, v in player.perception.items()}
    source, paths = spelt.policy, list[Path]()
    if checks.canonical(source, bots) not in bots:
        _check_suffix(source)
    if is_bot(Player(source, **options)):
        policy = checks.choice(f"a bot of {game.name}", source, bots)
        name = re.sub(rf"^{source}(?=$|[,(])", policy, name)
    else:
        loader, statistics = (options.pop(key, None) for key in FILE_OPTIONS)
        policy, paths = _load(source, loader, statistics, game)
    budget, sample = player.budget or spelt.budget, player.sample or spelt.sample
    return Player(policy, budget=budget, sample=sample, name=name, **options), paths


def _check_suffix(source: str) -> None:
    """SB3's own `save` and `load` take a path without its .zip."""
    file = os.path.expanduser(source)
    if not os.path.exists(file) and os.path.isfile(f"{file}.zip"):
        raise ValueError(f"there is no player {source!r}: did you mean {source + '.zip'!r}?")


def _load(source: str, loader: Any, statistics: Any, game: Game) -> tuple[Any, list[Path]]:
    file = files.path(source)
    statistics = None if statistics is None else files.path(statistics, "vecnormalize")
    if not (file.exists() or IMPORTABLE.fullmatch(source)):
        raise ValueError(
            f"the player {source!r} is not a bot's name, an existing file, or module:function "
            "(with the module as `import` names it)"
        )
    try:
        if statistics and (loader or not _is_sb3_file(file)):
            raise ValueError("vecnormalize= is only for a file that an SB3 model's save() wrote")
        if loader:
            return _by_loader(file, loader), [file]
        if not file.exists():
            return _imported(source), []
        if _is_sb3_file(file):
            extras.need("stable_baselines3", "train")
            from parlour.players import sb3_files

            return sb3_files.load(file, statistics), [file, *([statistics] if statistics else [])]
        return _by_game(file, game), [file]
    except (Exception, SystemExit) as error:
        cause = error if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise ValueError(f"cannot load the player {source!r}: {cause}") from error


def _imported(source: str) -> Any:
    policy = pkgutil.resolve_name(source)
    if inspect.isclass(policy) or isinstance(policy, str):
        raise TypeError(f"name a function or an instance, not {checks.shown(policy)}")
    return policy


def _by_loader(file: Path, loader: Any) -> Player:
    if not file.exists():
        raise ValueError("loader= needs a file, as in weights.pt,loader=my_module:load")
    if isinstance(loader, str) and IMPORTABLE.fullmatch(loader):
        loader = pkgutil.resolve_name(loader)
    if not callable(loader):
        raise ValueError(f"loader must be module:function, not {checks.shown(loader)}")
    policy = loader(str(file))
    if policy is None or isinstance(policy, str):
        raise ValueError(f"its loader must return a policy, not {checks.shown(policy)}")
    return Player(policy)


def _by_game(file: Path, game: Game) -> Any:
    if file.is_dir():
        inside = sorted(p.name for p in file.iterdir() if p.suffix in (".zip", ".npz"))
        example = f", such as {file / inside[-1]}" if inside else ""
        raise ValueError(f"it is a folder: name a file in it{example}")
    if file.suffix.lower() in (".zip", ".npz") and not zipfile.is_zipfile(file):
        raise ValueError(f"it is cut off or damaged, or is not a {file.suffix} file at all")
    policy = pkgutil.resolve_name(game.load_player)(file) if game.load_player else None
    if policy is None:
        raise ValueError(
            f"it is not a file that an SB3 model's save() wrote, nor an agent of {game.name} that "
            "Parlour saved; for a format of your own, add ,loader=my_module:load"
        )
    return policy


def _is_sb3_file(file: Path) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return {"data", "policy.pth"} <= set(archive.namelist())
