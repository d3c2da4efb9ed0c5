"""Sixteen numbers as one value in compiled code, which LLVM keeps in any CPU's vector registers.

numba vectorises loops, but it cannot hold a block of sums in registers across one. Offsets count
the cells of a C-contiguous array, and nothing checks them. numba's cache does not notice an edit
here, so touch the files that use this one.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

LANES = 16

intrinsic: Any = extending.intrinsic  # callers leave out the first argument, numba's context


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        cell = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(cell, LANES))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, count: int) -> Any:
    """Of `count` cells, for a call whose arguments start with an array and an offset."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    vector = ir.VectorType(context.get_value_type(signature.args[0].dtype), count)
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, LANES), align=4)

    return Lanes(array.dtype)(array, types.intp), generate


@intrinsic
def spread(_: Any, array: Any, offset: Any) -> Any:
    """One cell, in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cell = builder.load(_address(context, builder, signature, arguments, 1), align=4)
        return builder.shuffle_vector(cell, cell, ir.VectorType(ir.IntType(32), LANES)(None))

    return Lanes(array.dtype)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, LANES)
        builder.store(arguments[2], address, align=4)

    return types.void(array, types.intp, value), generate


@intrinsic
def zeros(_: Any) -> Any:
    lanes = Lanes(types.float32)
    return lanes(), lambda context, *_: context.get_constant_null(lanes)


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return a(a, b), lambda _, builder, __, arguments: builder.fadd(*arguments)


@intrinsic
def add_product(_: Any, total: Any, a: Any, b: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments[1:], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return total(total, a, b), generate


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return then(a, b, then, otherwise), generate


@intrinsic
def equal_bits(_: Any, a: Any, b: Any) -> Any:
    """An integer with a bit set for each lane in which the two have the same bits."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        sides = (builder.bitcast(side, ir.VectorType(ir.IntType(32), LANES)) for side in arguments)
        bits = builder.bitcast(builder.icmp_signed("==", *sides), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return bits(bits), lambda _, builder, __, arguments: builder.cttz(*arguments, ir.IntType(1)(0))
