"""The reference, from the docstrings of the public names and from the commands' --help."""

import ast
import contextlib
import dataclasses
import functools
import importlib
import inspect
import io
import os
import pkgutil
import re
import runpy
import sys
import textwrap
from typing import NamedTuple
from unittest import mock

from parlour import Agent, Learner, cli
from parlour.agents.sb3 import OwnPolicy

PACKAGES = "parlour", "olympics_env", "tropico_env"
# The public names are those in the `__all__` of these.
MODULES = [
    *PACKAGES,
    "olympics_env.policy",
    "tropico_env.policy",
    "tropico_env.memory",
    "tropico_env.jax",
    "parlour.training.ppo",
    "parlour.kit",
    "parlour.testing",
    "parlour.scripts",
]
# The classes that users get objects of, but need not import. They go by the names on the left.
RETURNED = {
    "View": "parlour.players.view:View",
    "Interface": "parlour.interfaces.base:Interface",
    "OneSeat": "parlour.interfaces.one_seat:OneSeat",
    "SingleEnv": "parlour.interfaces.gym_single:SingleEnv",
    "VectorEnv": "parlour.interfaces.gym_vector:VectorEnv",
    "SB3Env": "parlour.interfaces.sb3:SB3Env",
    "AECEnv": "parlour.interfaces.pettingzoo:AECEnv",
    "ParallelEnv": "parlour.interfaces.pettingzoo:ParallelEnv",
    "Diagnosis": "parlour.training.result:Diagnosis",
    "ValueReview": "parlour.evaluation.value_review:ValueReview",
    "Fit": "parlour.evaluation.value_review:Fit",
    "OlympicsSettings": "olympics_env.settings:Settings",
    "TropicoSettings": "tropico_env.settings:Settings",
    "JaxEnv": "tropico_env.jax:Env",
}
# What is public in the two modules that the kit holds.
IN_KIT = {
    "bits": ["only", "first_n", "has", "count", "lowest", "without_lowest", "listed"],
    "checks": ["integer", "integer_or_none", "flag", "choice", "permutation"],
}
POSITIONAL_ONLY = inspect.Parameter.POSITIONAL_ONLY
AS_ABOVE = "Its class describes it."


class Entry(NamedTuple):
    name: str
    text: str
    signature: inspect.Signature | None = None
    of_class: str | None = None  # For a member: the docstring of its class.

    def __str__(self):
        return f"{self.name}{'' if self.signature is None else self.signature}"


def sections():
    """For each heading, the entries under it."""
    modules = map(importlib.import_module, MODULES)
    found = {m.__name__: list(_in_module(m, m.__name__, m.__all__)) for m in modules}
    returned = (_of_class(name, pkgutil.resolve_name(place)) for name, place in RETURNED.items())
    return found | {"Objects that you are given": [entry for of in returned for entry in of]}


def _in_module(module, prefix, names):
    for short in names:
        name, value = f"{prefix}.{short}", getattr(module, short)
        if inspect.ismodule(value):
            yield from _in_module(value, name, IN_KIT[short])
        elif isinstance(value, functools.partial):
            yield Entry(name, f"`parlour.{value.func.__name__}` for `{value.args[0]}`.")
        elif not _is_ours(value) or not callable(value):
            homes = (home for home in list(sys.modules.values()) if _is_ours(home))
            notes = (_notes(home).get(short) for home in homes if vars(home).get(short) is value)
            yield Entry(name, next(filter(None, notes), ""))
        elif inspect.isclass(value):
            yield from _of_class(name, value)
        else:
            yield Entry(name, inspect.getdoc(value) or "", _signature(value))


def _of_class(name, cls):
    bases = [base for base in cls.__mro__ if _is_ours(base)]
    has_fields = dataclasses.is_dataclass(cls) or hasattr(cls, "_fields")
    about = inspect.cleandoc(cls.__doc__ or "")
    about = "" if about.startswith(f"{cls.__name__}(") else about  # A dataclass makes that up.
    signature = None
    if not has_fields and _is_ours(vars(cls).get("__init__")):
        signature = _signature(cls.__init__)
    if signature and name in RETURNED:  # Its maker fills in the other arguments.
        keywords = [p for p in signature.parameters.values() if p.kind >= p.KEYWORD_ONLY]
        signature = inspect.Signature(keywords) if keywords else None
    if signature and {p.kind for p in signature.parameters.values()} == {POSITIONAL_ONLY}:
        signature = None  # Only Parlour makes one.
    yield Entry(name, about, signature)

    notes = {key: note for base in reversed(bases) for key, note in _notes(base).items() if note}
    for field in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
        notes.setdefault(field.name, field.metadata.get("help", ""))
    for field in getattr(cls, "_fields", ()):
        notes.setdefault(field, "")
    for key, note in notes.items():
        if not key.startswith("_"):
            note = note or (AS_ABOVE if is_named(key, about) else "")
            yield Entry(f"{name}.{key}", note, of_class=about)

    shown = [Agent, Learner, OwnPolicy, *map(pkgutil.resolve_name, RETURNED.values())]
    own = [base for base in bases if base is cls or base not in shown]
    for key in dict.fromkeys(key for base in own for key in vars(base)):
        member = inspect.getattr_static(cls, key)
        function = getattr(member, "fget", None) or getattr(member, "func", None)
        function = function or getattr(member, "__func__", member)
        if not inspect.isfunction(function) or key in notes or key.startswith("_"):
            continue
        inherited = any(key in vars(base) for base in cls.__mro__ if base not in own)
        signature = _signature(function) if callable(getattr(cls, key)) else None
        if function.__doc__ or not inherited:  # Or the base says what it does.
            text = inspect.getdoc(getattr(cls, key)) or ""
            yield Entry(f"{name}.{key}", text, None if inherited else signature, about)


def _is_ours(value):
    module = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
    return str(module).split(".")[0] in PACKAGES


def _signature(function):
    """With no types, which crowd it, and no `self`."""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "cls")]
    return inspect.Signature(bare)


@functools.cache
def _notes(scope):
    """The comment beside each assignment of a module or class, or the string after it."""
    source = textwrap.dedent(inspect.getsource(scope))
    body = ast.parse(source).body
    body = body[0].body if inspect.isclass(scope) else body
    notes = {}
    for node, after in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            note = source.splitlines()[node.end_lineno - 1].partition("  # ")[2]
            if isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant):
                note = inspect.cleandoc(after.value.value)
            notes[ast.unparse(target)] = note
    return notes


def is_named(argument, text):
    """Whether a docstring has this name in backticks, or in a list such as `Args:`."""
    quoted = " ".join(text.split("`")[1::2])
    listed = " ".join(re.findall(r"^ {4}([\w*, ]+):", text, re.MULTILINE))
    return argument in re.findall(r"\w+", f"{quoted} {listed}")


def _markdown(docstring):
    def as_list(section):
        items = re.sub(r"^ {4}(\S[^:\n]*):", r"- `\1`:", section[1], flags=re.MULTILINE)
        return re.sub(r"\n {8}", " ", items)

    return re.sub(r"^(?:Args|Attributes):\n((?: {4}.*\n?)+)", as_list, docstring, flags=re.M)


def library():
    parts = ["# Reference", "Every public name. [The commands](commands.md) have their own page."]
    for heading, entries in sections().items():
        parts.append(f"## {heading}")
        for entry in entries:
            text = _markdown(entry.text)
            if entry.of_class is None:
                call = textwrap.fill(str(entry), 80, subsequent_indent="    ")
                code = "" if entry.signature is None else f"```\n{call}\n```"
                parts += [f"### {entry.name}", code, text]
            elif text != AS_ABOVE:
                owner = entry.name.rpartition(".")[0]
                parts.append(f"**`{str(entry).removeprefix(owner)}`**: {text}")
    return "\n\n".join(parts)


def helps():
    """What each command prints for --help."""
    lines = {f"parlour {name}": ["parlour", name] for name in cli.COMMANDS}
    lines["python -m tropico_env.memory"] = ["tropico_env.memory"]
    printed = {}
    for command, words in lines.items():
        with (
            mock.patch.object(sys, "argv", [*words, "--help"]),
            mock.patch.dict(os.environ, COLUMNS="90", NO_COLOR="1"),
            contextlib.redirect_stdout(io.StringIO()) as output,
            contextlib.suppress(SystemExit),
        ):
            runpy.run_module(words[0], run_name="__main__")
        printed[command] = output.getvalue()
    return printed


def commands():
    parts = (f"## {command}\n\n```\n{text}```" for command, text in helps().items())
    return "\n\n".join(["# Commands", *parts])
