"""A vector of numbers that numba kernels treat as one value, and that stays in the CPU's registers.

Numba's own vectoriser would write the running sums of a scan or a product back to memory at every step.

Vectors take the operators in `INSTRUCTIONS`, lane by lane. A plain number or a shorter vector on either side
is repeated to fit. `total += a * b` becomes one fused instruction, whereas `total + a * b` rounds twice.
A kernel gets a width as a tuple of that length, which makes it a constant of the compiled code.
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

#: The 32-bit numbers in one register, and in one line of the cache.
REGISTER = 16 if binding.get_host_cpu_features().get("avx512f") else 8
CACHE_LINE = 16
INT32 = ir.IntType(32)

#: For each operator, LLVM's instruction for integers and that for floats.
INSTRUCTIONS = {
    operator.add: ("add", "fadd"),
    operator.iadd: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.truediv: ("sdiv", "fdiv"),
    operator.and_: ("and_", ""),
    operator.xor: ("xor", ""),
    operator.rshift: ("ashr", ""),
    operator.gt: ("icmp_signed", "fcmp_ordered"),
    operator.eq: ("icmp_signed", "fcmp_ordered"),
}
COMPARISONS = {operator.gt: ">", operator.eq: "=="}


def lanes(width: int) -> tuple[int, ...]:
    """Write a vector's width in the form that a kernel and `spread` take."""
    return (0,) * width


def aligned(*shape: int, dtype: Any = np.float32, allocate: Any = np.zeros) -> np.ndarray:
    """Allocate zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory: np.ndarray = allocate(size + CACHE_LINE, dtype)
    start = -(memory.ctypes.data // memory.itemsize) % CACHE_LINE
    return memory[start : start + size].reshape(shape)


def aligned_copy(array: np.ndarray) -> np.ndarray:
    """Make a C-ordered copy of `array` that starts on a cache line."""
    copy = aligned(*array.shape)
    copy[...] = array
    return copy


class Vector(types.Type):
    """numba's type for `width` values of one `dtype`."""

    mutable = True  # Otherwise numba would compile `+=` as `+`.

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(name=f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    """Holds a vector as a row of registers: LLVM breaks one whose width is no power of two into scalars."""

    def __init__(self, manager: Any, vector: Vector) -> None:
        register = ir.VectorType(
            manager.lookup(vector.dtype).get_value_type(), math.gcd(vector.width, REGISTER)
        )
        super().__init__(manager, vector, ir.ArrayType(register, vector.width // register.count))


def _by_register(builder: Any, instruction: Any, *vectors: Any) -> Any:
    """Apply an instruction to the first registers of the vectors, then to the second, and so on."""
    registers = zip(*(cgutils.unpack_tuple(builder, vector) for vector in vectors), strict=True)
    return cgutils.pack_array(builder, [instruction(*operands) for operands in registers])


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    """Pick these lanes from two registers, whose lanes are numbered through."""
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(lanes))


def _repeat(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    """Repeat a number, or a vector of one register at most, to the width of `wanted`."""
    if given == wanted:
        return value
    if isinstance(given, Vector):
        part = builder.extract_value(value, 0)
    else:
        number = context.cast(builder, value, given, wanted.dtype)
        part = builder.insert_element(ir.VectorType(number.type, 1)(None), number, INT32(0))
    row = context.get_value_type(wanted)
    register = shuffle(builder, part, part, [i % part.type.count for i in range(row.element.count)])
    return cgutils.pack_array(builder, [register] * row.count)


def _widest(*kinds: Any) -> Any:
    """Pick the widest of these types that is a vector, or None."""
    return max(
        (kind for kind in kinds if isinstance(kind, Vector)), key=lambda kind: kind.width, default=None
    )


def _define(function: Any) -> None:
    """Teach numba one operator of `INSTRUCTIONS`."""

    def typer(left: Any, right: Any) -> Any:
        kind = _widest(left, right)
        return Vector(types.boolean, kind.width) if kind and function in COMPARISONS else kind

    type_callable(function)(lambda context: typer)

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    @lower_builtin(function, types.Number, Vector)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = _widest(*signature.args)
        floats = isinstance(kind.dtype, types.Float)
        instruction = getattr(builder, INSTRUCTIONS[function][floats])
        if function in COMPARISONS:
            instruction = partial(instruction, COMPARISONS[function])
        elif floats and function in (operator.mul, operator.iadd):
            instruction = partial(instruction, flags=("contract",))  # LLVM fuses two that both allow it.
        operands = (_repeat(context, builder, *each, kind) for each in zip(args, signature.args, strict=True))
        return _by_register(builder, instruction, *operands)


for _function in INSTRUCTIONS:
    _define(_function)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Point to array[index], for arguments that end in these two. An index may leave out the last axes."""
    array_type, index_type = signature.args[-2:]
    array = context.make_array(array_type)(context, builder, args[-2])
    values = cgutils.unpack_tuple(builder, args[-1])
    index = [context.cast(builder, i, kind, types.intp) for i, kind in zip(values, index_type, strict=True)]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(index))
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def _register_addresses(context: Any, builder: Any, signature: Any, args: Any) -> list:
    """Point to each register of a vector at array[index], for the arguments (vector, array, index)."""
    register = ir.VectorType(context.get_value_type(signature.args[1].dtype), args[0].type.element.count)
    first = builder.bitcast(_address(context, builder, signature, args), register.as_pointer())
    return [cgutils.gep_inbounds(builder, first, i) for i in range(args[0].type.count)]


# Kernels call the functions below without their first argument. Each tells numba its signature, and how to
# generate its code.


@intrinsic
def spread(typing: Any, number: Any, width: Any) -> Any:
    """Put a number in every lane of a vector whose width was written by `lanes`."""
    vector = Vector(number, len(width))
    return vector(number, width), lambda context, builder, _, args: _repeat(
        context, builder, args[0], number, vector
    )


@intrinsic
def strip_of(typing: Any, vector: Any) -> Any:
    """Make a zero vector of at most two registers, so that four sums of it and their operands fit in 16."""
    strip = Vector(vector.dtype, min(vector.width, 2 * REGISTER))
    return strip(vector), lambda context, *_: context.get_value_type(strip)(None)


@intrinsic
def width_of(typing: Any, vector: Any) -> Any:
    """Count the lanes of a vector."""
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.width)


@intrinsic
def load(typing: Any, like: Any, array: Any, index: Any) -> Any:
    """Read a vector of the same type as `like` from array[index] on, widening int16. The index is a tuple."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _register_addresses(context, builder, signature, args)
        registers = [builder.sext(builder.load(at, align=2), args[0].type.element) for at in addresses]
        return cgutils.pack_array(builder, registers)

    return like(like, array, index), generate


@intrinsic
def store(typing: Any, vector: Any, array: Any, index: Any) -> Any:
    """Write a vector from array[index] on. The index is a tuple."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for i, address in enumerate(_register_addresses(context, builder, signature, args)):
            builder.store(builder.extract_value(args[0], i), address, align=4)

    return types.void(vector, array, index), generate


@intrinsic
def argmax(typing: Any, vector: Any, count: Any) -> Any:
    """Find, without a branch, the first of the largest among the first `count` floats of a register."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, lanes = builder.extract_value(args[0], 0), list(range(vector.width))
        limit = _repeat(context, builder, args[1], count, Vector(types.int32, vector.width))
        used = builder.icmp_signed("<", limit.type.element(lanes), builder.extract_value(limit, 0))
        values = most = builder.select(used, values, values.type(-math.inf))
        for step in range(vector.width.bit_length() - 1):
            other = shuffle(builder, most, most, [i ^ 1 << step for i in lanes])
            most = builder.select(builder.fcmp_ordered(">", other, most), other, most)
        found = builder.bitcast(builder.fcmp_ordered("==", values, most), ir.IntType(vector.width))
        return builder.zext(builder.cttz(found, cgutils.false_bit), cgutils.intp_t)

    return types.intp(vector, count), generate


@intrinsic
def gather(typing: Any, array: Any, offsets: Any) -> Any:
    """Read, for each lane, the value of the flattened array at the offset that the lane holds."""
    vector = Vector(array.dtype, offsets.width)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data

        def fill(register: Any, at: Any) -> Any:
            for lane in map(INT32, range(at.type.count)):
                value = builder.load(builder.gep(data, [builder.extract_element(at, lane)]))
                register = builder.insert_element(register, value, lane)
            return register

        return _by_register(builder, fill, context.get_value_type(vector)(None), args[1])

    return vector(array, offsets), generate


@intrinsic
def where(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Take `chosen` in the lanes where the condition holds, and `otherwise` in the others."""
    signature = chosen(condition, chosen, otherwise)
    return signature, lambda context, builder, _, args: _by_register(builder, builder.select, *args)


@intrinsic
def any_lane(typing: Any, condition: Any) -> Any:
    """Tell whether a condition of one register holds in any lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.extract_value(args[0], 0), ir.IntType(condition.width))
        return cgutils.is_not_null(builder, bits)

    return types.boolean(condition), generate


@intrinsic
def as_floats(typing: Any, integers: Any) -> Any:
    """Convert a vector of int32 to float32."""
    vector = Vector(types.float32, integers.width)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _by_register(
            builder, partial(builder.sitofp, typ=context.get_value_type(vector).element), *args
        )

    return vector(integers), generate


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """Count the bits that are set in a plain integer."""
    return word(word), lambda context, builder, _, args: builder.ctpop(*args)


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask the processor to bring array[index] into its cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
        hint = builder.module.declare_intrinsic("llvm.prefetch", fnty=kind)
        builder.call(hint, [address, INT32(0), INT32(2), INT32(1)])  # To read, into level 2, as data.

    return types.void(array, index), generate


@intrinsic
def short_loops(typing: Any) -> Any:
    """Keep LLVM from unrolling and vectorising the loops of the calling function.

    That would slow down those of a few turns, and take long to compile.
    """
    return types.void(), lambda context, builder, *_: builder.function.attributes.add("optsize")
