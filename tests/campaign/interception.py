"""Watching or replacing a function of the product from outside, wherever it has been imported."""

from contextlib import contextmanager
from pkgutil import resolve_name
from types import FunctionType


def _forward(*arguments, _to, **keywords):
    return _to(*arguments, **keywords)


@contextmanager
def intercepted(name, hook):
    """Calls of `name`, as in "transforms.pack:check_pack", become `hook(original, ...)`."""
    function = resolve_name(f"loopwright.{name}")
    code, defaults = function.__code__, function.__kwdefaults__
    original = FunctionType(code, function.__globals__, argdefs=function.__defaults__)
    original.__kwdefaults__ = defaults
    function.__code__ = _forward.__code__
    function.__kwdefaults__ = {"_to": lambda *args, **keywords: hook(original, *args, **keywords)}
    try:
        yield
    finally:
        function.__code__, function.__kwdefaults__ = code, defaults
