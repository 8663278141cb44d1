"""What a dialect tells the parser and the printer."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar

from loopwright.ir.attributes import Attribute
from loopwright.ir.core import Operation
from loopwright.ir.types import Type

if TYPE_CHECKING:
    from .attribute_parser import AttributeParser
    from .attribute_printer import AttributePrinter
    from .parser import Parser
    from .printer import Printer


class CustomOp(Operation):
    """An op with a syntax of its own."""

    __slots__ = ()

    NAME: ClassVar[str]  # the full name under which the class was first registered
    default_dialect: ClassVar[str] = ""  # ops directly in its regions leave out this prefix

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        """Read what follows the op's name."""
        raise NotImplementedError

    def print(self, printer: Printer) -> str:
        """The text that follows the op's name, with its leading space."""
        raise NotImplementedError

    @property
    def fits_custom_form(self) -> bool:
        """False if `print` would lose something, so that the generic form must be used."""
        return True

    def normalize(self) -> None:
        """Make equal ops have equal properties. Called on an op just read and not yet verified."""

    def result_name(self) -> str | None:
        """What mlir-opt calls the result, such as `cst`, if it does not just number it."""
        return None


class CustomType(Type):
    """A dialect's own type."""

    __slots__ = ()

    def print(self, printer: AttributePrinter) -> str:
        """The whole text, such as `!dialect.name<...>`."""
        raise NotImplementedError


class CustomShapedType(CustomType):
    """A dialect's own array type, of which there can be `dense<...>` constants."""

    __slots__ = ()

    shape: tuple[int, ...]
    element: Type


class CustomAttr(Attribute):
    """A dialect's own attribute."""

    __slots__ = ()

    def print(self, printer: AttributePrinter) -> str:
        """The whole text, such as `#dialect.name<...>`."""
        raise NotImplementedError


OpClass = TypeVar("OpClass", bound=type[CustomOp])


class Dialect:
    """The ops, types and attributes that we know under one prefix. Others pass through."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.ops: dict[str, type[CustomOp]] = {}  # by full name
        # By mnemonic, the functions that read what follows `!name.mnemonic` or `#name.mnemonic`.
        self.types: dict[str, Callable[[AttributeParser], Type]] = {}
        self.attributes: dict[str, Callable[[AttributeParser], Attribute]] = {}

    def op(self, *mnemonics: str) -> Callable[[OpClass], OpClass]:
        """A class decorator that registers the class under each of these names."""
        names = [f"{self.name}.{mnemonic}" for mnemonic in mnemonics]

        def register(cls: OpClass) -> OpClass:
            cls.NAME = names[0]
            self.ops |= dict.fromkeys(names, cls)
            return cls

        return register


FindDialect = Callable[[str], Dialect | None]  # None for a dialect that is not registered
