"""Vector instructions that handle all the entries of a tree node at once.

numba's own vectoriser keeps running sums in memory, which is several times slower. LLVM lowers
these vectors to whatever the processor offers.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 64  # a power of two
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


def _address(context: Any, builder: Any, array_type: Any, array: Any, *indices: Any) -> Any:
    """Point at `array[indices]`, with zero for the indices left out."""
    padded = [*indices] + [context.get_constant(types.intp, 0)] * (array_type.ndim - len(indices))
    struct = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, array_type, struct, padded)


def _load(builder: Any, address: Any, vector_type: Any) -> Any:
    return builder.load(builder.bitcast(address, vector_type.as_pointer()), align=4)


def _broadcast(builder: Any, value: Any) -> Any:
    vector_type = ir.VectorType(value.type, LANES)
    single = builder.insert_element(vector_type(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, _INTEGERS(None))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _measurer(*, boxes: bool, manhattan: bool) -> Callable[..., None]:
    """Make `measure(gaps, level, planes, node, queries, slot)`, which fills `gaps[level]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        gaps, level, planes, node, queries, slot = arguments
        gaps_type, _, planes_type, _, queries_type, _ = signature.args
        vector_type = ir.VectorType(context.get_value_type(planes_type.dtype), LANES)
        shape = context.make_array(queries_type)(context, builder, queries).shape
        n_columns = builder.extract_value(shape, 1)

        def add_column(total: Any, column: Any) -> None:
            value = builder.load(_address(context, builder, queries_type, queries, slot, column))
            value = _broadcast(builder, value)
            low = _address(context, builder, planes_type, planes, node, column)
            gap = builder.fsub(_load(builder, low, vector_type), value)
            if boxes:
                after = builder.add(node, node.type(1))
                high = _address(context, builder, planes_type, planes, after, column)
                gap = _larger(builder, gap, builder.fsub(value, _load(builder, high, vector_type)))
                gap = _larger(builder, gap, vector_type(None))
            elif manhattan:
                gap = _larger(builder, gap, builder.fneg(gap))
            if not manhattan:
                gap = builder.fmul(gap, gap, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), gap, flags=["contract"]), total)

        # Two running sums, because each addition has to wait for the one before it.
        even, odd = (cgutils.alloca_once_value(builder, vector_type(None)) for _ in range(2))
        zero, one, two = map(n_columns.type, range(3))
        last = builder.sub(n_columns, one)
        with cgutils.for_range_slice(builder, zero, last, two) as (column, _):
            add_column(even, column)
            add_column(odd, builder.add(column, one))
        with builder.if_then(builder.trunc(n_columns, ir.IntType(1))):
            add_column(even, last)
        total = builder.fadd(builder.load(even), builder.load(odd))
        if vector_type != _FLOATS:
            total = builder.fptrunc(total, _FLOATS)
        target = _address(context, builder, gaps_type, gaps, level)
        builder.store(total, builder.bitcast(target, _FLOATS.as_pointer()), align=4)
        return context.get_dummy_value()

    def measure(
        _: Any, gaps: Any, level: Any, planes: Any, node: Any, queries: Any, slot: Any
    ) -> Any:
        return types.void(gaps, types.intp, planes, types.intp, queries, types.intp), generate

    return intrinsic(measure)


squares_to_points = _measurer(boxes=False, manhattan=False)
squares_to_boxes = _measurer(boxes=True, manhattan=False)
manhattan_to_points = _measurer(boxes=False, manhattan=True)
manhattan_to_boxes = _measurer(boxes=True, manhattan=True)


def _smallest_lane(_: Any, gaps: Any, level: Any) -> Any:
    """Find the least of `gaps[level]`, to within `LANES` units in the last place."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Non-negative floats sort as their bits do, and the last bits can carry the lane.
        bits = _load(builder, _address(context, builder, signature.args[0], *arguments), _INTEGERS)
        keys = builder.and_(bits, _INTEGERS([-LANES] * LANES))
        keys = builder.or_(keys, _INTEGERS(list(range(LANES))))
        minimum = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(_INTEGERS.element, [_INTEGERS]),
            f"llvm.vector.reduce.umin.v{LANES}i32",
        )
        lane = builder.and_(builder.call(minimum, [keys]), _INTEGERS.element(LANES - 1))
        return builder.zext(lane, context.get_value_type(types.intp))

    return types.intp(gaps, types.intp), generate


smallest_lane: Callable[..., int] = intrinsic(_smallest_lane)
