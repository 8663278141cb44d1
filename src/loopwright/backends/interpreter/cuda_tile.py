"""CUDA Tile kernels whose tiles are all scalars. The blocks of the grid run one after another.

A pointer is an integer: the array passed as argument k starts at `(k + 1) * SPACING`.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from loopwright.backends import calling
from loopwright.backends.calling import ArgumentError, Array
from loopwright.dialects import arith, builtin, cuda_tile, math
from loopwright.dialects.arith.comparisons import INTEGER_RELATIONS
from loopwright.dialects.cuda_tile import PointerType, TileType, unwrapped
from loopwright.dialects.cuda_tile.attributes import RELATIONS
from loopwright.dialects.scalars import integers
from loopwright.ir.attributes import DenseElementsAttr
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import ExecutionError, LoopwrightError
from loopwright.ir.types import Type

from .control import if_, iterations
from .machine import Body, Frame, Machine, Step, assign, prepares, read, runs
from .memory import zero

SPACING = 1 << 40
Grid = tuple[int, int, int]


def launch(
    module: builtin.Module, name: str, arguments: Sequence[object], grid: Grid = (1, 1, 1)
) -> None:
    """Run the entry `name`, in place on the contiguous arrays that are passed for its pointers."""
    entries = {op.symbol: op for op in module.walk() if isinstance(op, cuda_tile.Entry)}
    if (entry := entries.get(name)) is None:
        raise LoopwrightError(f"there is no entry @{name}", module.location)
    for op in entry.walk():
        if any(isinstance(r.type, TileType) and r.type.shape for r in op.results):
            message = f"cannot run '{op.name}' on a tile that is no scalar"
            raise ExecutionError(message, op.location)
    if len(arguments) != len(parameters := entry.body.arguments):
        raise ArgumentError(f"@{name} takes {len(parameters)} arguments", entry.location)
    device = _Device(grid)
    values = list(map(device.admit, parameters, arguments))
    body = device.body(entry.regions[0])
    for z, y, x in product(*map(range, reversed(grid))):
        device.block = x, y, z
        _run_to_exit(body, {}, values)


class _Device(Machine):
    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self.grid = grid
        self.block = 0, 0, 0
        self._arrays: dict[int, Array] = {}  # as bytes, by address // SPACING

    def admit(self, parameter: Value, argument: Any) -> Any:
        """What a parameter holds when it is passed this argument."""
        type_ = unwrapped(parameter.type)
        if not isinstance(type_, PointerType):
            return _number(np.array(argument).astype(calling.dtype_of(type_)))
        dtype = calling.dtype_of(type_.pointee)
        is_array = isinstance(argument, np.ndarray) and argument.flags.c_contiguous
        if not is_array or argument.dtype != dtype:
            name = calling.argument_name(parameter)
            raise ArgumentError(f"argument %{name} must be a contiguous array of {dtype}")
        self._arrays[parameter.index + 1] = argument.reshape(-1).view(np.uint8)
        return (parameter.index + 1) * SPACING

    def cell(self, op: Operation, address: int, element: Type) -> Array:
        """The one element at an address, as an array."""
        dtype = calling.dtype_of(element)
        number, start = divmod(address, SPACING)
        found = self._arrays.get(number, np.zeros(0, np.uint8))[start : start + dtype.itemsize]
        if found.size != dtype.itemsize:
            raise ExecutionError("this pointer is outside the arrays that were passed", op.location)
        return found.view(dtype)


def _device(op: Operation, machine: Machine) -> _Device:
    if not isinstance(machine, _Device):
        raise calling.cannot_run(op)
    return machine


# Control flow


class _Leave(Exception):
    """Carries an exit and its operands out through the ifs around it."""


@prepares("cuda_tile.continue", "cuda_tile.break", "cuda_tile.return")
def leave(op: Operation, machine: Machine) -> Step:
    def run(frame: Frame) -> None:
        raise _Leave(op, read(frame, op.operands))

    return run


def _run_to_exit(body: Body, frame: Frame, arguments: Sequence[Any]) -> tuple[Operation, Any]:
    try:
        body(frame, arguments)
    except _Leave as left:
        return left.args
    raise AssertionError("the body of a loop or an entry ends in an exit")


@prepares("cuda_tile.for")
def for_(op: cuda_tile.For, machine: Machine) -> Step:
    body, width = machine.body(op.regions[0]), op.counter().width
    number, wrap = integers.reader(width, not op.is_unsigned), integers.wrapper(width)

    def run(frame: Frame) -> None:
        carried = read(frame, op.inits)
        for iv in iterations(op, *map(number, read(frame, op.control))):
            _, carried = _run_to_exit(body, frame, (wrap(iv), *carried))
        assign(frame, op.results, carried)

    return run


@prepares("cuda_tile.loop")
def loop(op: Operation, machine: Machine) -> Step:
    body = machine.body(op.regions[0])

    def run(frame: Frame) -> None:
        exit_, passed = op, read(frame, op.operands)
        while not isinstance(exit_, cuda_tile.Break):
            exit_, passed = _run_to_exit(body, frame, passed)
        assign(frame, op.results, passed)

    return run


prepares("cuda_tile.if")(if_)


@runs("cuda_tile.assert")
def assert_(op: cuda_tile.Assert, frame: Frame) -> None:
    if not frame[op.condition]:
        raise calling.assertion_failed(op, op.message.value)


@prepares("cuda_tile.get_tile_block_id", "cuda_tile.get_num_tile_blocks")
def grid_query(op: Operation, machine: Machine) -> Step:
    device, is_place = _device(op, machine), op.name.endswith("_id")
    return lambda frame: assign(frame, op.results, device.block if is_place else device.grid)


# Numbers


@runs("cuda_tile.constant")
def constant(op: cuda_tile.Constant, frame: Frame) -> Any:
    if not isinstance(op.value, DenseElementsAttr):
        raise calling.cannot_run(op)
    return op.value.elements[0].value


@runs(*(f"cuda_tile.{name}" for name in ("assume", "reshape", "broadcast")))
@runs(*(f"cuda_tile.{name}" for name in ("ptr_to_int", "int_to_ptr", "ptr_to_ptr")))
def same(op: Operation, frame: Frame) -> Any:
    return frame[op.operands[0]]


@runs("cuda_tile.select")
def select(op: Operation, frame: Frame) -> Any:
    condition, if_true, if_false = read(frame, op.operands)
    return if_true if condition else if_false


@runs("cuda_tile.negi")
def negate(op: Operation, frame: Frame) -> int:
    return integers.wrap(-frame[op.operands[0]], _element(op.result).width)


@runs("cuda_tile.mulhii")
def high_product(op: Operation, frame: Frame) -> int:
    multiply = integers.full_product(_element(op.result).width, is_signed=False)
    return multiply(*read(frame, op.operands))[1]


@prepares(cuda_tile.Elementwise)
def elementwise(op: cuda_tile.Elementwise, machine: Machine) -> Step:
    compute = _scalar_twin(op).specialized()
    return lambda frame: assign(frame, op.results, [compute(*read(frame, op.operands))])


def _scalar_twin(op: cuda_tile.Elementwise) -> arith.Elementwise:
    """The op of arith or math that does the same, outside the program."""
    operands = [Value(_element(operand)) for operand in op.operands]
    name = cuda_tile.twin_of(op) or ""
    if isinstance(op, cuda_tile.CmpF):
        return arith.CmpF.build(
            op.comparison_ordering[0] + RELATIONS[op.comparison_predicate], *operands
        )
    if name in INTEGER_RELATIONS:
        return arith.CmpI.build(name, *operands)
    for dialect in arith.DIALECT, math.DIALECT:
        if kind := dialect.ops.get(full_name := f"{dialect.name}.{name}"):
            twin = kind(full_name, operands, [_element(op.result)], location=op.location)
            assert isinstance(twin, arith.Elementwise)
            return twin
    raise calling.cannot_run(op)


def _element(value: Value) -> Any:
    return unwrapped(value.type)


# Memory. Blocks run in order, so tokens hold nothing.


@runs("cuda_tile.make_token", "cuda_tile.join_tokens")
def token(op: Operation, frame: Frame) -> None:
    return None


@runs("cuda_tile.offset")
def offset(op: cuda_tile.Offset, frame: Frame) -> int:
    size = calling.dtype_of(_element(op.result).pointee).itemsize
    return integers.wrap(frame[op.pointers] + size * frame[op.distances], 64)


@prepares("cuda_tile.load_ptr_tko")
def load(op: cuda_tile.LoadPointers, machine: Machine) -> Step:
    device, element = _device(op, machine), unwrapped(op.tile_type)

    def run(frame: Frame) -> None:
        if op.mask and not frame[op.mask]:
            loaded = frame[op.padding] if op.padding else zero(element)
        else:
            loaded = _number(device.cell(op, frame[op.pointers], element))
        assign(frame, op.results, [loaded, None])

    return run


@prepares("cuda_tile.store_ptr_tko")
def store(op: cuda_tile.StorePointers, machine: Machine) -> Step:
    device, element = _device(op, machine), unwrapped(op.tile_type)

    def run(frame: Frame) -> None:
        if not op.mask or frame[op.mask]:
            cell = device.cell(op, frame[op.pointers], element)
            if not cell.flags.writeable:
                raise calling.read_only(op)
            cell[0] = frame[op.value]
        frame[op.done] = None

    return run


def _number(array: Array) -> Any:
    """The one element of an array, as the interpreter holds it."""
    return int(array.item()) if array.dtype == np.bool_ else array.item()
