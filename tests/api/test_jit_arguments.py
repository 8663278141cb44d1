"""What a jitted function may be given."""

import array
import copy

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from python_functions import DTYPES, agrees

import loopwright as lw


@lw.jit
def accumulate(source, target):
    for i in range(target.shape[0]):
        for j in range(target.shape[1]):
            target[i, j] += source[i, j] * 2


@lw.jit
def double(a):
    for i in range(len(a)):
        a[i] *= 2
    return a


def field_of_records(m):
    records = np.zeros(m.shape, [("tag", "u1"), ("value", m.dtype)])
    records["value"] = m
    return records["value"]


VIEWS = {
    "transposed": lambda m: m.T,
    "sliced": lambda m: m[1:, 2:-1],
    "stepped": lambda m: m[::2, ::3],
    "reversed": lambda m: m[::-1, ::-1],
    "column": lambda m: m[:, 3:4],
    "new axis": lambda m: m[0][None],
    "empty": lambda m: m[:0, ::2],
    "no columns": lambda m: m.T[:, :0],
    "unaligned": field_of_records,
}


def matrix():
    return np.arange(19 * 21.0).reshape(19, 21)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_any_view_is_read_and_written_in_place(view):
    ours, theirs = view(matrix()), view(matrix())
    accumulate(view(matrix() + 1), ours)
    accumulate.py_func(view(matrix() + 1), theirs)
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    "views",
    [
        lambda m: (m, m),
        lambda m: (m[:-1], m[1:]),
        lambda m: (m[:, :-1], m[:, 1:]),
        lambda m: (m[::-1, ::-1], m),
        lambda m: (m[:19, :19].T, m[:19, :19]),
        lambda m: (matrix(), as_strided(m, m.shape, (8, 8))),
    ],
)
def test_arguments_that_overlap_give_the_result_of_source_order(views):
    ours, theirs = matrix(), matrix()
    accumulate(*views(ours))
    accumulate.py_func(*views(theirs))
    np.testing.assert_array_equal(ours, theirs)


def test_a_read_only_array_can_be_read_but_not_written():
    frozen, target = np.broadcast_to(np.arange(3.0), (2, 3)), np.zeros((2, 3))
    accumulate(frozen, target)
    assert target.tolist() == [[0, 2, 4]] * 2
    with pytest.raises(ValueError, match=r"target .* read-only"):
        accumulate(target, frozen)


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_type_goes_in_and_out_as_itself(dtype):
    @lw.jit
    def put(a, x):
        a[0] = x
        return a[0], a.copy()

    extreme = np.array(np.iinfo(dtype).max if "int" in dtype else 0.1, dtype)[()]
    for _ in "slow", "quick":
        assert type(agrees(put, np.zeros(2, dtype), extreme)[0]) is type(extreme)


class Tensor:
    """Speaks DLPack and nothing else."""

    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


def test_memory_is_shared_through_dlpack_and_the_buffer_protocol():
    values, numbers, octets = np.arange(6.0), array.array("i", [1, 2]), bytearray([3, 200])
    for given in Tensor(values[::2]), numbers, memoryview(octets):
        assert double(given) is given
    assert (values.tolist(), list(numbers), list(octets)) == ([0, 1, 4, 3, 8, 5], [2, 4], [6, 144])
    assert lw.jit(lambda text: text[-1])(b"ab") == ord("b")


def test_tuples_and_arrays_of_no_dimensions_are_taken():
    def f(pair, cell, *rest):
        cell[()] += pair[0][pair[1]] + len(rest)

    agrees(f, (np.arange(3), -1), np.array(1.5), 7, 8)


def test_calls_that_differ_only_in_keywords_or_defaults_do_not_mix():
    @lw.jit
    def f(x, y=10, z=100.0):
        return x - y * z

    calls = [((1,), {}), ((1, 2), {}), ((1,), {"y": 2}), ((1,), {"z": 2}), ((), {"y": 1, "x": 2})]
    for arguments, keywords in calls * 2:
        assert f(*arguments, **keywords) == f.py_func(*arguments, **keywords)


@pytest.mark.parametrize(
    ("argument", "problem"),
    [
        ([1.0], "is a list.*np.asarray"),
        (np.zeros(1, complex), "holds complex128"),
        (np.zeros(1, ">f8"), "holds >f8"),
        (np.zeros(1, object), "holds object"),
        (np.ma.zeros(1), "MaskedArray"),
        (1 << 63, "more than 64 bits"),
        (1j, "is a complex"),
    ],
)
def test_other_arguments_are_refused_by_name(argument, problem):
    with pytest.raises(TypeError, match=f"argument 'a' of double .*{problem}"):
        double(argument)


def test_a_call_must_fit_the_signature():
    with pytest.raises(TypeError, match="missing a required argument: 'target'"):
        accumulate(matrix())
    with pytest.raises(lw.UsageError, match="give options by keyword"):
        lw.jit(4)


def test_the_function_keeps_its_name_and_can_be_copied():
    assert (double.__name__, copy.deepcopy(double)) == ("double", double)
