"""Short rows of numbers that kernels work on at once, with the processor's vector instructions.

Left to itself, the compiler does not vectorise loops as short as a leaf of the ball tree. A row
from `load` has `LANES` numbers. It takes `+`, `-` and `*`, with another row or a plain number on
the right. Doubles round just as plain ones do; in single precision a product may be fused with a
sum. `<=`, `>=` and `==` give *bits*: an integer whose bit k answers for lane k.

The code is LLVM's portable vector code, so it runs on any processor. It works in kernels only.

Each function here is a numba *intrinsic*, which runs while a kernel is being compiled. It is given
the types of its arguments, and returns its signature and a function `write`. That is given the
arguments themselves as LLVM `values`, and writes the instructions that stand for the call. See
"Low-level extension API" in numba's manual.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

#: The numbers in a row. With twice as many, a leaf no longer fits in the registers of AVX2.
LANES = 32
#: The bits of every lane.
ALL_LANES = (1 << LANES) - 1
#: A row of `LANES` numbers. It has no Python class, since it never leaves a kernel.
Lanes: TypeAlias = Any

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


class _LanesType(types.Type):  # type: ignore[misc]
    """numba's type for a row of numbers of one `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    """A row is one LLVM vector."""

    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _primitive(define: Callable[..., Any]) -> Callable[..., Any]:
    """numba's `intrinsic` decorator, with a type that mypy accepts."""
    return intrinsic(define)  # type: ignore[no-any-return]


def _spread(context: Any, builder: Any, value: Any, given: Any, dtype: Any) -> Any:
    """A row as it is, or a plain number as `dtype` in every lane."""
    if isinstance(given, _LanesType):
        return value
    return _repeated(builder, context.cast(builder, value, given, dtype))


def _repeated(builder: Any, value: Any) -> Any:
    """A vector with one value in every lane."""
    empty = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    first = builder.insert_element(empty, value, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, LANES), None))


def _flags(builder: Any, bits: Any, dtype: Any) -> Any:
    """Bits as flags for a row of `dtype`. Without AVX-512, a plain cast moves them one by one."""
    # Each lane gets a copy of all the bits, and then tests its own.
    copies = _repeated(builder, bits if dtype.bitwidth == 64 else builder.trunc(bits, _INT32))
    own_bit = copies.type([1 << lane for lane in range(LANES)])
    return builder.icmp_unsigned("==", builder.and_(copies, own_bit), own_bit)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call one of LLVM's own functions."""
    if name not in builder.module.globals:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        ir.Function(builder.module, kind, name)  # This declares it in the module.
    return builder.call(builder.module.globals[name], arguments)


def _suffix(vector: Any) -> str:
    """How LLVM spells a vector type in the names of its functions."""
    return f"v{LANES}{vector.element.intrinsic_name}"


def _address(context: Any, builder: Any, array_type: Any, array: Any, first: Any) -> Any:
    """A pointer to the row that starts at array[first]."""
    fields = cgutils.create_struct_proxy(array_type)(context, builder, value=array)
    data = builder.gep(fields.data, [first])
    return builder.bitcast(data, context.get_value_type(_LanesType(array_type.dtype)).as_pointer())


def _is_row_of_numbers(array: Any) -> bool:
    """Whether an array's type is one that rows can be read from and written to."""
    return isinstance(array, types.Array) and array.ndim == 1 and array.layout == "C"


@_primitive
def load(_: Any, array: Any, first: Any, bits: Any) -> Any:
    """The row with array[first + k] in each lane k of `bits`, and 0 in the rest."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        address = _address(context, builder, array, *values[:2])
        arguments = (
            address,
            _INT32(1),
            _flags(builder, values[2], array.dtype),
            ir.Constant(vector, None),
        )
        return _call(builder, f"llvm.masked.load.{_suffix(vector)}.p0", vector, *arguments)

    if _is_row_of_numbers(array):
        return _LanesType(array.dtype)(array, types.int64, types.int64), write
    return None


@_primitive
def store(_: Any, array: Any, first: Any, bits: Any, value: Any) -> Any:
    """Write a row or a number to array[first + k] for each lane k of `bits`, and nowhere else."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        row = _spread(context, builder, values[3], value, array.dtype)
        address = _address(context, builder, array, *values[:2])
        arguments = row, address, _INT32(1), _flags(builder, values[2], array.dtype)
        _call(builder, f"llvm.masked.store.{_suffix(row.type)}.p0", ir.VoidType(), *arguments)

    if _is_row_of_numbers(array):
        return types.void(array, types.int64, types.int64, value), write
    return None


@_primitive
def where(_: Any, bits: Any, chosen: Any, other: Any) -> Any:
    """The row with `chosen` in the lanes of `bits` and `other` in the rest: rows or numbers."""
    rows = [given for given in (chosen, other) if isinstance(given, _LanesType)]
    dtype = rows[0].dtype if rows else types.unliteral(chosen)

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(
            _flags(builder, values[0], dtype),
            _spread(context, builder, values[1], chosen, dtype),
            _spread(context, builder, values[2], other, dtype),
        )

    return _LanesType(dtype)(types.int64, chosen, other), write


@_primitive
def single(_: Any, row: Any) -> Any:
    """A row of doubles, rounded to single precision."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fptrunc(values[0], context.get_value_type(signature.return_type))

    return _LanesType(types.float32)(row), write


def _reduction(name: str) -> Callable[..., Any]:
    """A function from a row to one number, by one of LLVM's reductions."""

    def reduce(_: Any, row: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vector = values[0].type
            function = f"llvm.vector.reduce.{name}.{_suffix(vector)}"
            result = _call(builder, function, vector.element, *values)
            if isinstance(row.dtype, types.Float):
                result.fastmath.add("nnan")  # Allowing for NaN would take twice the steps.
            return result

        return row.dtype(row), write

    return _primitive(reduce)


#: The sum of a row of whole numbers.
add_up = _reduction("add")
#: The least and the greatest of a row of floats, none of which may be NaN.
least = _reduction("fmin")
greatest = _reduction("fmax")


@_primitive
def first_lanes(_: Any, count: Any) -> Any:
    """The bits of the first `count` lanes, from 1 to `LANES`."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.lshr(_INT64(ALL_LANES), builder.sub(_INT64(LANES), values[0]))

    return types.int64(types.int64), write


@_primitive
def first_lane(_: Any, bits: Any) -> Any:
    """The number of the lowest bit that is set. `bits &= bits - 1` then clears it."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), write


@_primitive
def count_lanes(_: Any, bits: Any) -> Any:
    """How many bits are set."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), write


def _define_operator(function: Any, symbol: str, *, compares: bool = False) -> None:
    """Let a row be the left side of an operator. `symbol` is its name in LLVM's builder."""

    def typer(left: Any, right: Any) -> Any:
        if isinstance(left, _LanesType) and (right == left or isinstance(right, types.Number)):
            return types.int64 if compares else left
        return None

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dtype = signature.args[0].dtype
        right = _spread(context, builder, values[1], signature.args[1], dtype)
        is_float = isinstance(dtype, types.Float)
        if not compares:
            flags = ["contract"] if dtype == types.float32 else []
            instruction = getattr(builder, "f" + symbol if is_float else symbol)
            return instruction(values[0], right, flags=flags)
        compare = builder.fcmp_ordered if is_float else builder.icmp_signed
        bits = builder.bitcast(compare(symbol, values[0], right), ir.IntType(LANES))
        return builder.zext(bits, _INT64)

    type_callable(function)(lambda _: typer)
    lower_builtin(function, _LanesType, _LanesType)(write)
    lower_builtin(function, _LanesType, types.Number)(write)


_define_operator(operator.add, "add")
_define_operator(operator.sub, "sub")
_define_operator(operator.mul, "mul")
_define_operator(operator.le, "<=", compares=True)
_define_operator(operator.ge, ">=", compares=True)
_define_operator(operator.eq, "==", compares=True)
