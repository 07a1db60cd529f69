"""A float32 vector for numba kernels, which LLVM keeps in the registers of whatever CPU it runs on.

Numba's own vectoriser writes the sums of a sparse or a small dense product back to memory at every
step. Vectors add, subtract and multiply; a float32 or a short vector on the left is repeated to fit.
A width is passed to a kernel as a tuple of that length, which puts it in the signature as a constant.
"""

import math
import operator
from functools import partial
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

#: Floats in one register.
REGISTER = 16 if binding.get_host_cpu_features().get("avx512f") else 8
CACHE_LINE = 16


def lanes(width: int) -> tuple[int, ...]:
    """The argument from which a kernel's `zeros` takes its width."""
    return (0,) * width


def aligned(*shape: int) -> np.ndarray:
    """Float32 zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + CACHE_LINE, dtype=np.float32)
    start = -(memory.ctypes.data // memory.itemsize) % CACHE_LINE
    return memory[start : start + size].reshape(shape)


def aligned_copy(array: np.ndarray) -> np.ndarray:
    """A C-ordered copy of `array` that starts on a cache line."""
    copy = aligned(*array.shape)
    copy[...] = array
    return copy


class Vector(types.Type):
    """Held as a row of registers: LLVM breaks a vector whose width is no power of two into scalars."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"Vector{width}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        piece = math.gcd(vector.width, REGISTER)
        registers = ir.ArrayType(ir.VectorType(ir.FloatType(), piece), vector.width // piece)
        super().__init__(manager, vector, registers)


def _by_register(builder: Any, operation: Any, *vectors: Any) -> Any:
    registers = zip(*(cgutils.unpack_tuple(builder, vector) for vector in vectors), strict=True)
    return cgutils.pack_array(builder, [operation(*operands) for operands in registers])


def _repeat(builder: Any, short: Any, like: Any) -> Any:
    """A float, or a vector of one register at most, repeated to the width of `like`."""
    index, width = ir.IntType(32), like.type.element.count
    if short.type == ir.FloatType():
        part = builder.insert_element(ir.VectorType(short.type, 1)(None), short, index(0))
    else:
        (part,) = cgutils.unpack_tuple(builder, short)
    pattern = ir.VectorType(index, width)([index(i % part.type.count) for i in range(width)])
    return cgutils.pack_array(builder, [builder.shuffle_vector(part, part, pattern)] * like.type.count)


def _define(function: Any, instruction: str) -> None:
    @type_callable(function)
    def result_type(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            fits = isinstance(right, Vector) and (isinstance(left, Vector) or left == types.float32)
            return right if fits else None

        return typer

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, types.float32, Vector)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if left.type != right.type:
            left = _repeat(builder, left, right)
        # "contract" lets a product and a sum become one fused instruction.
        return _by_register(builder, partial(getattr(builder, instruction), flags=("contract",)), left, right)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _addresses(context: Any, builder: Any, signature: Any, args: Any) -> list:
    """Where the registers of array[index] lie, for the arguments (vector, array, index)."""
    _, array_type, index_type = signature.args
    array = context.make_array(array_type)(context, builder, args[1])
    values = cgutils.unpack_tuple(builder, args[2])
    index = [context.cast(builder, i, kind, types.intp) for i, kind in zip(values, index_type, strict=True)]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(index))
    item = cgutils.get_item_pointer(context, builder, array_type, array, index)
    first = builder.bitcast(item, args[0].type.element.as_pointer())
    return [cgutils.gep_inbounds(builder, first, i) for i in range(args[0].type.count)]


@intrinsic
def zeros(typing: Any, width: Any) -> Any:
    """The zero vector of a width made by `lanes`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_value_type(signature.return_type)(None)

    return Vector(len(width))(width), generate


@intrinsic
def strip_of(typing: Any, vector: Any) -> Any:
    """The zero vector of at most two registers, so that four sums of it and their operands fit in sixteen."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_value_type(signature.return_type)(None)

    return Vector(min(vector.width, 2 * REGISTER))(vector), generate


@intrinsic
def width_of(typing: Any, vector: Any) -> Any:
    """The number of floats in a vector."""
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.width)


@intrinsic
def load(typing: Any, like: Any, array: Any, index: Any) -> Any:
    """The vector, as wide as `like`, that starts at array[index]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _addresses(context, builder, signature, args)
        return cgutils.pack_array(builder, [builder.load(address, align=4) for address in addresses])

    return like(like, array, index), generate


@intrinsic
def store(typing: Any, vector: Any, array: Any, index: Any) -> Any:
    """Write `vector` from array[index] on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for i, address in enumerate(_addresses(context, builder, signature, args)):
            builder.store(builder.extract_value(args[0], i), address, align=4)

    return types.void(vector, array, index), generate


@intrinsic
def where_greater(typing: Any, left: Any, right: Any, chosen: Any, otherwise: Any) -> Any:
    """Lane by lane, `chosen` where left > right and `otherwise` elsewhere."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def choose(a: Any, b: Any, *options: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", a, b), *options)

        return _by_register(builder, choose, *args)

    return left(left, right, chosen, otherwise), generate
