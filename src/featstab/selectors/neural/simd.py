"""A float32 vector for numba kernels, which LLVM keeps in the registers of whatever CPU it runs on.

Numba's own vectoriser writes the sums of a sparse or a small dense product back to memory at every
step. Vectors add and subtract, and a float32 scales one from the left. A width is passed to a kernel
as a tuple of that length, which makes it part of the signature and so a constant.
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


def _spread(builder: Any, scalar: Any, like: Any) -> Any:
    register, index = like.type.element, ir.IntType(32)
    first = builder.insert_element(register(None), scalar, index(0))
    spread = builder.shuffle_vector(first, first, ir.VectorType(index, register.count)(None))
    return cgutils.pack_array(builder, [spread] * like.type.count)


def _define(function: Any, instruction: str, left_type: Any) -> None:
    @type_callable(function)
    def result_type(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            fits = isinstance(right, Vector) and left == (right if left_type is Vector else left_type)
            return right if fits else None

        return typer

    @lower_builtin(function, left_type, Vector)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        # "contract" lets a product and a sum become one fused instruction.
        operation = partial(getattr(builder, instruction), flags=("contract",))
        return _by_register(
            builder, operation, left if left_type is Vector else _spread(builder, *args), right
        )


_define(operator.add, "fadd", Vector)
_define(operator.iadd, "fadd", Vector)
_define(operator.sub, "fsub", Vector)
_define(operator.mul, "fmul", types.float32)


def _addresses(context: Any, builder: Any, signature: Any, args: Any) -> list:
    """Where the registers of array[index] lie, for the arguments (vector, array, index)."""
    _, array_type, index_type = signature.args
    array = context.make_array(array_type)(context, builder, args[1])
    values = cgutils.unpack_tuple(builder, args[2])
    index = [context.cast(builder, i, kind, types.intp) for i, kind in zip(values, index_type, strict=True)]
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
