"""Describes the commands, the make targets and the Python names as JSON data, and compares such data."""

import argparse
import inspect
import json
import math
import re
from pathlib import Path

import visaudit
from visaudit.cli.main import _parser

HERE = Path(__file__).parent


def snapshot(name):
    return json.loads((HERE / "snapshots" / f"{name}.json").read_text(encoding="utf-8"))


def as_json(value):
    return json.loads(json.dumps(value, default=str))


def differences(released, now, tolerance=0.0, path=""):
    """List what `now` has lost or changed. It may have more keys, and 1 equals 1.0 but not true."""
    if isinstance(released, dict) and isinstance(now, dict):
        found = [f"{path}/{key} is gone" for key in released if key not in now]
        pairs = [(key, released[key], now[key]) for key in released if key in now]
    elif isinstance(released, list) and isinstance(now, list) and len(released) == len(now):
        found, pairs = [], zip(range(len(now)), released, now, strict=True)
    else:
        if {type(released), type(now)} <= {int, float}:
            same = math.isclose(released, now, rel_tol=tolerance, abs_tol=tolerance)
        else:
            same = type(released) is type(now) and released == now
        return [] if same else [f"{path} was {released!r}, and is {now!r}"]
    return found + [line for key, old, new in pairs for line in differences(old, new, tolerance, f"{path}/{key}")]


def commands(parser=None, name="visaudit"):
    """Describe each command's arguments, by option string or by position."""
    parser, arguments, below, position = parser or _parser(), {}, {}, 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, child in action.choices.items():
                below |= commands(child, f"{name} {word}")
            continue
        position += not action.option_strings
        names = [text for other in parser._actions if other.dest == action.dest for text in other.option_strings]
        for text in action.option_strings or [f"argument {position}"]:
            arguments[text] = {
                "nargs": action.nargs,
                "choices": None if action.choices is None else list(action.choices),
                "required": action.required,
                "default": action.default,
                "const": action.const,
                "accumulates": isinstance(action, argparse._AppendAction),
                "aliases": sorted(set(names) - {text}),
            }
    return as_json({name: arguments, **below})


def make_targets():
    """List the targets that `make help` does."""
    return re.findall(r"^([a-z-]+):.*## ", (HERE.parents[1] / "Makefile").read_text(encoding="utf-8"), re.MULTILINE)


def parameters(function):
    """Describe the public parameters in their order. One that must be given has no `default`."""
    return {
        name: {"kind": parameter.kind.name}
        | ({} if parameter.default is parameter.empty else {"default": as_json(parameter.default)})
        for name, parameter in inspect.signature(function).parameters.items()
        if not name.startswith("_")
    }


def signatures():
    """Describe every public function, class and method. An exception takes whatever its base does."""
    named = {name: getattr(visaudit, name) for name in visaudit.__all__}
    methods = inspect.getmembers(visaudit.Result, inspect.isfunction)
    named |= {f"Result.{name}": method for name, method in methods if not name.startswith("_")}
    return {
        name: {} if inspect.isclass(thing) and issubclass(thing, Exception) else parameters(thing)
        for name, thing in named.items()
    }
