"""Runs a function natively and in the interpreter, which must give the same results or error."""

import numpy as np

import loopwright as lw
from loopwright.backends.interpreter import interpret
from loopwright.dialects import parse


def outcome(run, arguments):
    copies = [x.copy() if isinstance(x, np.ndarray) else x for x in arguments]
    try:
        results = run(copies)
    except lw.ExecutionError as error:
        return str(error)
    return [*results, *(x for x in copies if isinstance(x, np.ndarray))]


def assert_same_bits(actual, expected):
    """NaNs are all alike."""
    actual = np.asarray(actual)
    expected = np.asarray(expected).astype(actual.dtype)
    np.testing.assert_array_equal(actual, expected, strict=True)
    if actual.dtype.kind == "f":
        is_number = ~np.isnan(actual)
        np.testing.assert_array_equal(
            np.signbit(actual[is_number]), np.signbit(expected[is_number])
        )


class Both:
    """Call it with arguments. It returns the error's text, or the results and then the arrays."""

    def __init__(self, text, entry="f", **options):
        self.module, self.entry = parse(text), entry
        self.native = lw.compile(self.module, entry, **{"optimize": False} | options)

    def _natively(self, arguments):
        returned = self.native(*arguments)
        return () if returned is None else returned if isinstance(returned, tuple) else [returned]

    def __call__(self, *arguments):
        actual = outcome(self._natively, arguments)
        expected = outcome(lambda copies: interpret(self.module, self.entry, copies), arguments)
        if isinstance(actual, str) or isinstance(expected, str):
            assert actual == expected
        else:
            for pair in zip(actual, expected, strict=True):
                assert_same_bits(*pair)
        return actual
