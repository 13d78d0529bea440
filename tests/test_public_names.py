"""The public surface is a promise. A line of data/public_names.txt may be added, or gain an
optional argument, and no more. `python -m tests.test_public_names` prints today's list."""

import argparse
import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import gymnasium

import olympics_env
import olympics_env.policy
import parlour
import tropico_env
import tropico_env.jax
import tropico_env.policy
from olympics_env.selfplay import recipe
from parlour import cli, kit, scripts, testing
from parlour.interfaces.base import options_of
from tropico_env.memory import report

ROOT = Path(__file__).parents[1]
PACKAGES = parlour, scripts, olympics_env, olympics_env.selfplay, tropico_env, tropico_env.jax
PACKAGES += kit, testing, olympics_env.policy, tropico_env.policy, tropico_env.memory
IN_KIT = {
    "bits": ["only", "first_n", "has", "count", "lowest", "without_lowest", "listed"],
    "checks": ["integer", "integer_or_none", "flag", "choice", "permutation"],
}


def is_ours(value):
    return getattr(value, "__module__", "").startswith(tuple(p.__name__ for p in PACKAGES))


def arguments(function):
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return str(inspect.Signature(bare))


def members(name, cls):
    if dataclasses.is_dataclass(cls):
        yield from (f"{name}.{f.name}" for f in dataclasses.fields(cls) if f.name[0] != "_")
    for member, value in inspect.getmembers(cls):
        if member[0] != "_" and is_ours(getattr(value, "fget", value)):
            yield f"{name}.{member}{arguments(value) if callable(value) else ''}"


def names():
    for package in PACKAGES:
        for short in package.__all__:
            name, value = f"{package.__name__}.{short}", getattr(package, short)
            if inspect.ismodule(value):
                yield from (f"{name}.{f}{arguments(getattr(value, f))}" for f in IN_KIT[short])
            elif not callable(value) or short in ("Array", "State"):
                yield name
            elif not inspect.isclass(value):
                yield name + arguments(value)
            elif issubclass(value, Exception):
                yield f"{name}({', '.join(base.__name__ for base in value.__bases__)})"
                yield from (f"{name}.{key}" for key in inspect.get_annotations(value))
            else:
                yield name + (arguments(value) if short in ("Player", "Pool") else "")
                yield from members(name, value)


def environments():
    id = "Olympics-v0"
    for name, env in {
        "gym.make": gymnasium.make(id).unwrapped,
        "gym.make_vec": gymnasium.make_vec(id).unwrapped,
        "sb3_vec_env": parlour.sb3_vec_env(id, 1),
        "aec_env": parlour.aec_env(id),
        "parallel_env": parlour.parallel_env(id),
    }.items():
        yield from members(f"{name}()", type(env))
        yield from (f"{name}({keyword}=)" for keyword in options_of(type(env)))
    yield from members("layout", type(env.layout))
    yield from members("jax.make()", tropico_env.jax.Env)
    batch = parlour.batch(id, 1)
    for name, value in ("parlour.Batch", batch), ("parlour.Pool", parlour.Pool(["random"])):
        yield from (f"{name}.{key}" for key in vars(value) if key[0] != "_")
    yield from (f"layout.{key}" for key in vars(env.layout) if key[0] != "_")
    yield from (f"batch({keyword}=)" for keyword in options_of(type(batch)))
    for part in report.Profile, report.Score:
        yield from members(f"tropico_env.MemoryReport's {part.__name__}", part)
    for package in olympics_env, tropico_env:
        game = importlib.import_module(f"{package.__name__}.game").GAME
        yield f"{game.name} settings{arguments(game.settings)}"
        yield from (f"{game.name} bot {bot}" for bot in ["random", *game.bots])
    yield from (f"id {id}" for id in gymnasium.registry if id.startswith(("Olympics", "Tropico")))


def flags():
    for command in cli.COMMANDS:
        parser = argparse.ArgumentParser(add_help=False)
        importlib.import_module(f"parlour.cli.{command}").add_arguments(parser)
        yield from (f"parlour {command} {flag}" for flag in parser._option_string_actions)
    for name in vars(recipe.Recipe()):
        yield f"examples/selfplay_olympics.py {recipe.flag(name)}"
    for script in [*ROOT.glob("examples/*.py"), *ROOT.glob("*/*/__main__.py")]:
        for flag in re.findall(r'"(--[a-z-]+)"', script.read_text(encoding="utf-8")):
            yield f"{script.relative_to(ROOT).as_posix()} {flag}"


def surface():
    return sorted({*names(), *environments(), *flags()})


def test_the_public_names_are_those_promised():
    promised = (ROOT / "tests/data/public_names.txt").read_text(encoding="utf-8")
    assert surface() == promised.splitlines()


if __name__ == "__main__":
    print(*surface(), sep="\n")
