"""Transpose and sort a few rows of the table without leaving the CPU's registers. See `support.simd`."""

from itertools import chain
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from featstab.support.simd import REGISTER, shuffle


def _interleaved(builder: Any, rows: list) -> Any:
    """Join equally long registers into one: the first number of each, then the second of each, and so on."""
    if len(rows) == 1:
        return rows[0]
    half, length = len(rows) // 2, rows[0].type.count
    # With each half's columns as single wide numbers, LLVM finds far fewer instructions.
    columns = ir.VectorType(ir.IntType(half * rows[0].type.element.width), length)
    upper = builder.bitcast(_interleaved(builder, rows[:half]), columns)
    lower = builder.bitcast(_interleaved(builder, rows[half:]), columns)
    return shuffle(builder, upper, lower, [i // 2 + i % 2 * length for i in range(2 * length)])


@intrinsic
def transpose(typing: Any, matrix: Any, rows: Any, first: Any, out: Any) -> Any:
    """Write the square matrix[rows, first : first + REGISTER], transposed, to the start of `out`.

    If there are fewer than REGISTER `rows`, the last one is repeated.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source, numbers, target = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 1, 3)
        )
        piece, pieces = ir.VectorType(context.get_value_type(matrix.dtype), REGISTER), []
        last = builder.sub(numbers.nitems, cgutils.intp_t(1))
        for lane in map(cgutils.intp_t, range(REGISTER)):
            place = builder.select(builder.icmp_signed("<", lane, last), lane, last)
            row = builder.zext(builder.load(builder.gep(numbers.data, [place])), cgutils.intp_t)
            at = cgutils.get_item_pointer(context, builder, matrix, source, [row, args[2]])
            pieces.append(builder.load(builder.bitcast(at, piece.as_pointer()), align=1))
        square = _interleaved(builder, pieces)
        builder.store(square, builder.bitcast(target.data, square.type.as_pointer()), align=1)

    return types.void(matrix, rows, types.intp, out), generate


def _merged(builder: Any, first: list, second: list) -> list:
    """Merge two equally long lists of registers that ascend in each lane, by Batcher's odd-even network."""
    if len(first) == 1:
        greater = builder.icmp_signed(">", *first, *second)
        return [builder.select(greater, *second, *first), builder.select(greater, *first, *second)]
    even, odd = _merged(builder, first[::2], second[::2]), _merged(builder, first[1::2], second[1::2])
    pairs = [_merged(builder, [a], [b]) for a, b in zip(odd[:-1], even[1:], strict=True)]
    return [even[0], *chain(*pairs), odd[-1]]


@intrinsic
def sort_registers(typing: Any, vector: Any) -> Any:
    """Sort a vector of integers so that each lane ascends from register to register."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        runs = [[register] for register in cgutils.unpack_tuple(builder, args[0])]
        while len(runs) > 1:
            runs = [*runs[2:], _merged(builder, runs[0], runs[1])]
        return cgutils.pack_array(builder, runs[0])

    return vector(vector), generate


@intrinsic
def merge_registers(typing: Any, first: Any, second: Any) -> Any:
    """Merge two results of `sort_registers` into the smaller half of each lane, and the larger."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        merged = _merged(builder, *(cgutils.unpack_tuple(builder, vector) for vector in args))
        halves = merged[: len(merged) // 2], merged[len(merged) // 2 :]
        return cgutils.pack_array(builder, [cgutils.pack_array(builder, half) for half in halves])

    return types.UniTuple(first, 2)(first, second), generate
