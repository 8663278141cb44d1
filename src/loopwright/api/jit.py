"""`lw.jit`: a Python function, compiled at its first call with each kind of arguments."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, update_wrapper
from types import MethodType
from typing import Any, Self, overload

from loopwright.backends import calling
from loopwright.backends.native.kernel import Kernel
from loopwright.frontend.items import Constant, Kind
from loopwright.frontend.overflow import CheckPlace, Checks, Hazards
from loopwright.frontend.source import MISSING, Definition
from loopwright.frontend.translate import Protect, translate
from loopwright.ir.diagnostics import CompileError, ExecutionError, note
from loopwright.transforms.refusal import ScheduleError

from . import crossing, pickling
from .prepared import COMPILING, Prepared, Recipe
from .schedulable import Schedulable


class Specialization:
    """A function, for one kind of each argument and for the values that it took from outside."""

    def __init__(
        self,
        definition: Definition,
        kinds: Sequence[Kind],
        recipe: Recipe,
        protect: Protect = Hazards.check,
    ) -> None:
        module, self.arrays, self._captures, result, hazards = translate(definition, kinds, protect)
        self._definition = definition
        self._hazards = hazards if hazards.inputs else None
        self._with_checks: dict[Checks, Specialization] = {}
        self.kinds = tuple(kinds)
        self.takes_none = Constant(None) in self.kinds
        self.prepared = Prepared(calling.find_entry(module), recipe)
        self._rebuild = crossing.result_builder(result)
        self._compiled: Kernel | None = None

    @property
    def compiled(self) -> Kernel:
        with COMPILING:
            self._compiled = self._compiled or self.prepared.kernel()
            return self._compiled

    def is_current(self) -> bool:
        for namespace, name, value in self._captures:
            if namespace.get(name, MISSING) is not value:
                return False
        return True

    def run(
        self,
        arguments: Sequence[Any],
        originals: Sequence[Any],
        enter: Callable[[Sequence[Any]], Any] | None = None,
    ) -> Any:
        """`arguments` are the numbers and arrays that `crossing.take_apart` made of `originals`.

        `enter` runs the function in place of its machine code.
        """
        if self.arrays:
            arguments, originals = (*arguments, *self.arrays), (*originals, *self.arrays)
        version = self
        if self._hazards and (checks := self._hazards.needed_for(arguments)):
            version = self._checking(checks)
        try:
            returned = (enter or (version._compiled or version.compiled).enter)(arguments)
        except ExecutionError as error:
            raise _as_python_would(error) from None
        return self._rebuild(returned, originals) if self._rebuild else None

    def _checking(self, checks: Checks) -> Specialization:
        """A version for larger arguments. Steps that suit this one might not suit it."""
        if checks not in self._with_checks:
            with COMPILING:
                recipe = replace(self.prepared.recipe, steps=None)
                protect = partial(Hazards.check, more=checks)
                version = Specialization(self._definition, self.kinds, recipe, protect)
                self._with_checks.setdefault(checks, version)
        return self._with_checks[checks]


class JitFunction(Schedulable):
    """Call it like `py_func`, the function that it was made from."""

    __name__: str
    __qualname__: str

    def __init__(self, definition: Definition, recipe: Recipe) -> None:
        self.definition = definition
        self.recipe = recipe
        self.py_func = definition.function
        self.latest: Specialization | None = None  # the last that was made
        self._inherited: tuple[Kind, ...] | None = None  # from the function that this was made of
        self._binder = crossing.Binder(definition)
        self._by_kinds: dict[tuple[Kind, ...], Specialization] = {}
        self._by_looks: dict[Hashable, Specialization] = {}  # for arguments that go straight in
        update_wrapper(self, self.py_func, updated=())

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if keywords or len(arguments) != self._binder.arity:
            arguments = self._binder.bind(arguments, keywords)
        looks = crossing.looks(arguments)
        if (known := self._by_looks.get(looks)) and known.is_current():
            if known.takes_none:
                arguments = tuple([each for each in arguments if each is not None])
            return known.run(arguments, arguments)
        kinds, parts, originals = crossing.take_bound_apart(self.definition, arguments)
        specialization = self._specialize(kinds)
        if crossing.go_straight_in(arguments):
            self._by_looks[looks] = specialization
        return specialization.run(parts, originals)

    def specialize(self, /, *arguments: Any, **keywords: Any) -> Specialization:
        """What a call with these arguments would run. It is compiled when it is needed."""
        return self._specialize(crossing.take_apart(self.definition, arguments, keywords)[0])

    def tune(self, /, *arguments: Any, seconds: float = 10, **keywords: Any) -> Self:
        try:
            return super().tune(*arguments, seconds=seconds, **keywords)
        except ExecutionError as error:
            raise _as_python_would(error) from None

    def _specialize(self, kinds: tuple[Kind, ...]) -> Specialization:
        if (known := self._by_kinds.get(kinds)) and known.is_current():
            return known
        with COMPILING:
            if self._by_kinds.get(kinds) is known:  # or else another thread has just done it
                self.latest = Specialization(self.definition, kinds, self.recipe)
                self._by_kinds[kinds] = self.latest
            return self._by_kinds[kinds]

    @property
    def _known_kinds(self) -> tuple[Kind, ...] | None:
        return self.latest.kinds if self.latest else self._inherited

    def _prepare(self) -> Prepared:
        if kinds := self._known_kinds:
            return self._specialize(kinds).prepared
        from loopwright.frontend.guess import guess_kinds

        try:
            return self._guessed(guess_kinds(self.definition))
        except CompileError as error:
            found = error.diagnostic
            advice = note("the arguments' types were guessed; call the function first to give them")
            raise CompileError(found.message, found.location, *found.notes, advice) from None

    def _guessed(self, kinds: Sequence[Kind]) -> Prepared:
        return Specialization(self.definition, kinds, self.recipe).prepared

    def _check(self) -> None:
        """Each version checks the steps again, for the real kinds, when it is compiled."""
        try:
            super()._check()
        except CompileError:
            return  # the guess was wrong, or else the first call will say this too
        except ScheduleError as error:
            if not self._known_kinds and self._suits_integers():
                error.add_help("it is legal for integers; annotate the arrays, or call it first")
            raise

    def _suits_integers(self) -> bool:
        from loopwright.frontend.guess import INTEGERS, guess_kinds

        from .advice import is_legal

        with suppress(CompileError):
            return is_legal(self._guessed(guess_kinds(self.definition, INTEGERS)))
        return False

    def _bind(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Prepared, Sequence[Any]]:
        kinds, parts, _ = crossing.take_apart(self.definition, arguments, keywords)
        specialization = self.latest = self._specialize(kinds)
        return specialization.prepared, (*parts, *specialization.arrays)

    def _with(self, recipe: Recipe) -> Self:
        new = type(self)(self.definition, recipe)
        new._inherited = self._known_kinds
        return new

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name if another process can import it; otherwise with its code and its globals."""
        if pickling.is_importable(self):
            return self.__qualname__
        return object.__new__, (type(self),), (pickling.pack(self.definition), self.recipe)

    def __setstate__(self, state: tuple[pickling.Packed, Recipe]) -> None:
        JitFunction.__init__(self, pickling.unpack(state[0]), state[1])

    def __repr__(self) -> str:
        return f"<jit function {self.__qualname__}>"


@overload
def jit(
    function: Callable[..., Any], /, *, threads: int | None = None, fast_math: bool = False
) -> JitFunction: ...
@overload
def jit(
    *, threads: int | None = None, fast_math: bool = False
) -> Callable[[Callable[..., Any]], JitFunction]: ...
def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    threads: int | None = None,
    fast_math: bool = False,
) -> Any:
    """Compile a function of loops over NumPy arrays, as `@lw.jit` or `@lw.jit(threads=1)`.

    `threads` is by default all the usable cores. Results are those of the plain function, bit for
    bit, unless `fast_math` allows others.
    """
    recipe = Recipe(threads, bool(fast_math), is_from_python=True)

    def decorate(function: Callable[..., Any]) -> JitFunction:
        if isinstance(function, JitFunction):
            return JitFunction(function.definition, recipe)
        return JitFunction(Definition(function), recipe)

    return decorate if function is None else decorate(function)


def _as_python_would(error: ExecutionError) -> Exception:
    """The front end writes `raise` as an assertion whose message names the exception."""
    message, location = error.diagnostic.message, error.diagnostic.location
    if isinstance(location, CheckPlace):
        raised = location.error(location.message)
    elif message.startswith(calling.ASSERTION_FAILED) and location:
        name, _, text = message.removeprefix(calling.ASSERTION_FAILED).partition(": ")
        raised = getattr(builtins, name)(*[text] * bool(text))
    else:
        return error
    raised.add_note(f"{location}\n{location.excerpt()}")
    return raised
