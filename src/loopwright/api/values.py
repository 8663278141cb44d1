"""Arguments from words such as `n=64` or `a.npy`, and results as the bytes of .npy files."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Sequence

import numpy as np

from loopwright.backends.calling import (
    Argument,
    ArgumentError,
    Array,
    argument_error,
    argument_name,
    check_argument,
    parameter_dtype,
)
from loopwright.dialects import func
from loopwright.ir.core import Value
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.ir.types import FloatType, MemRefType, UnrankedMemRefType

from .check import differing, result_arrays
from .run import Outcome
from .samples.data import Shape

OPEN = "_"  # leaves an argument to be made up
_NAMED = re.compile(r"%?([\w$.-]+)=(.*)", re.DOTALL)
_SHAPE = re.compile(r"[0-9]{1,18}(x[0-9]{1,18})*")


def read_arguments(function: func.Func, words: Sequence[str]) -> dict[Value, Argument | Shape]:
    """What the words say about the parameters: bare ones in order, `name=...` by name."""
    by_name = {argument_name(parameter): parameter for parameter in function.body.arguments}
    in_order = iter(function.body.arguments)
    texts: dict[Value, str] = {}
    for word in words:
        named = _NAMED.fullmatch(word)
        parameter = by_name.get(named[1]) if named else next(in_order, None)
        if parameter is None:
            listed = ", ".join(f"%{name}" for name in by_name) or "none"
            message = f"@{function.symbol} has no argument to take '{word}'; it has {listed}"
            raise ArgumentError(message, function.location)
        if parameter in texts:
            raise argument_error(parameter, "is given twice")
        texts[parameter] = named[2] if named else word
    return {parameter: _read(parameter, text) for parameter, text in texts.items() if text != OPEN}


def _read(parameter: Value, text: str) -> Argument | Shape:
    if text.endswith(".npy"):
        return _load(text)
    if not isinstance(parameter.type, MemRefType | UnrankedMemRefType):
        return _number(parameter, text)
    if _SHAPE.fullmatch(text):
        return tuple(map(int, text.split("x")))
    return _literal(parameter, text)


def _number(parameter: Value, text: str) -> int | float:
    is_float = isinstance(parameter.type, FloatType)
    try:
        return float(text) if is_float else int({"true": "1", "false": "0"}.get(text, text), 0)
    except ValueError:
        wanted = "a number" if is_float else "an integer"
        raise argument_error(parameter, f"must be {wanted}, not '{text}'") from None


def _literal(parameter: Value, text: str) -> Array:
    """A list such as `[[1, 2], [3, 4]]`, each element of which must be a fit scalar."""
    assert isinstance(parameter.type, MemRefType | UnrankedMemRefType)
    dtype = parameter_dtype(parameter)
    element = Value(parameter.type.element, parameter.owner, parameter.index, parameter.name)
    try:
        items = np.array(json.loads(text), dtype=object)
    except (ValueError, RecursionError):
        problem = f"must be a .npy file, a shape like 4x5 or a list like [1,2], not '{text}'"
        raise argument_error(parameter, problem) from None
    if any(isinstance(item, list) for item in items.ravel()):
        raise argument_error(parameter, "has rows of different lengths")
    numbers = [check_argument(element, item) for item in items.ravel()]
    return np.array(numbers, dtype).reshape(items.shape)


def _load(path: str) -> Array:
    try:
        with open(path, "rb") as file:
            array: Array = np.lib.format.read_array(file, allow_pickle=False)
    except OSError as error:
        raise LoopwrightError(f"cannot read {path}: {error.strerror or error}") from None
    except Exception as error:  # NumPy lets a damaged header raise whatever its tokenizer does
        raise LoopwrightError(f"cannot read {path} as an array of numbers: {error}") from None
    return array.astype(array.dtype.newbyteorder("="), order="C", copy=False)


def npy_files(
    function: func.Func, arguments: Sequence[Argument], outcome: Outcome
) -> dict[str, bytes]:
    """By file name, each result of a run on `arguments`, and each array that it changed."""
    arrays = {f"return{i}": array for i, array in enumerate(result_arrays(function, outcome))}
    for parameter, before in zip(function.body.arguments, arguments, strict=True):
        name = argument_name(parameter)
        if isinstance(before, np.ndarray) and differing(outcome.arrays[name], before).any():
            arrays[name] = outcome.arrays[name]
    return {f"{name}.npy": _to_bytes(array) for name, array in arrays.items()}


def _to_bytes(array: Array) -> bytes:
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return stream.getvalue()
