"""A few 32-bit numbers that numba kernels treat as one, and that stay in the processor's vector registers.

Lanes take the usual operators, with a plain number on the right standing for itself in every lane. Numba's
own vectoriser would write the running sums of a scan back to memory at every step.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
#: For each operator, the instruction for integers and that for floats, or the symbol of a comparison.
INSTRUCTIONS = {
    operator.add: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.truediv: ("sdiv", "fdiv"),
    operator.and_: ("and_", ""),
    operator.rshift: ("ashr", ""),
    operator.xor: ("xor", ""),
    operator.gt: ">",
    operator.eq: "==",
}


class Lanes(types.Type):
    """LANES values of one type."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    empty, index = context.get_value_type(wanted)(None), ir.IntType(32)
    first = builder.insert_element(empty, context.cast(builder, value, given, wanted.dtype), index(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(index, LANES)(None))


def _define(function: Any, instruction: Any) -> None:
    compares = isinstance(instruction, str)

    @type_callable(function)
    def result_type(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            if isinstance(left, Lanes) and (right == left or isinstance(right, types.Number)):
                return Lanes(types.boolean) if compares else left
            return None

        return typer

    @lower_builtin(function, Lanes, Lanes)
    @lower_builtin(function, Lanes, types.Number)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, floats = signature.args[0], signature.args[0].dtype == types.float32
        operands = arguments[0], _as_lanes(context, builder, arguments[1], signature.args[1], kind)
        if compares:
            return (builder.fcmp_ordered if floats else builder.icmp_signed)(instruction, *operands)
        return getattr(builder, instruction[floats])(*operands)


for _function, _instruction in INSTRUCTIONS.items():
    _define(_function, _instruction)


def _element(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """An int32 or a float32 in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_lanes(context, builder, arguments[0], number, signature.return_type)

    return Lanes(number)(number), emit


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The values from a flat offset on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.bitcast(_element(context, builder, array, *arguments), pointer), align=4)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write the lanes from a flat offset on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first = _element(context, builder, array, *arguments[:2])
        builder.store(arguments[2], builder.bitcast(first, arguments[2].type.as_pointer()), align=4)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def gather(typing: Any, array: Any, offsets: Any) -> Any:
    """For each lane, the value at the flat offset that it holds."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = context.get_value_type(signature.return_type)(None)
        for lane in map(ir.IntType(32), range(LANES)):
            at = _element(context, builder, array, arguments[0], builder.extract_element(arguments[1], lane))
            values = builder.insert_element(values, builder.load(at), lane)
        return values

    return Lanes(array.dtype)(array, offsets), emit


@intrinsic
def where(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Lane by lane, `chosen` where the condition holds, and `otherwise` elsewhere."""
    return chosen(condition, chosen, otherwise), lambda context, builder, _, given: builder.select(*given)


@intrinsic
def as_floats(typing: Any, lanes: Any) -> Any:
    """Integer lanes as float32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(signature.return_type))

    return Lanes(types.float32)(lanes), emit


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """How many bits of a plain integer are set."""
    return word(word), lambda context, builder, _, arguments: builder.ctpop(*arguments)


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Ask the processor to bring the element at a flat offset into its cache, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_element(context, builder, array, *arguments), ir.IntType(8).as_pointer())
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", fnty=kind)
        builder.call(hint, [address, flag(0), flag(2), flag(1)])  # To read, into level 2, as data.

    return types.void(array, types.intp), emit
