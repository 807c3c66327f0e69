"""Sixteen floats as one Numba value, so that kernels use full-width vector instructions.

LLVM splits the type on processors with narrower registers. Loads and stores check no bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)

# Kernels allocate nothing, so Numba's reference counting, which costs as much as a step, is off.
kernel = njit(nogil=True, error_model="numpy", _nrt=False, forceinline=True)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


lanes = LanesType()


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


def call_llvm(builder: Any, name: str, *arguments: Any, returns: Any = FLOATS) -> Any:
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def lane_operation(emit: Callable[..., Any]) -> Any:
    """Make `emit(builder, a, ...)`, which writes LLVM for vectors, callable from kernels."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *arguments)

    # Numba reads the number of arguments from the function's own signature.
    by_count: dict[int, Callable[..., Any]] = {
        1: lambda context, a: (lanes(lanes), generate),
        2: lambda context, a, b: (lanes(lanes, lanes), generate),
        3: lambda context, a, b, c: (lanes(lanes, lanes, lanes), generate),
        4: lambda context, a, b, c, d: (lanes(lanes, lanes, lanes, lanes), generate),
    }
    return intrinsic(by_count[emit.__code__.co_argcount - 1])


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array.flat[index : index + 16]` of a contiguous float32 or int32 array, as floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.load(_address(context, builder, signature, arguments), typ=FLOATS, align=4)
        return builder.sitofp(builder.bitcast(bits, INTEGERS), FLOATS) if array.dtype == types.int32 else bits

    return lanes(array, types.intp), generate


@intrinsic
def eight_bytes(typing: Any, array: Any, index: Any) -> Any:
    """`array[index : index + 8]` of a contiguous uint8 array, as one number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, lanes), generate


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """The same number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(FLOATS(ir.Undefined), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, INTEGERS(0))

    return lanes(types.float32), generate


add = lane_operation(lambda builder, a, b: builder.fadd(a, b))
subtract = lane_operation(lambda builder, a, b: builder.fsub(a, b))
multiply = lane_operation(lambda builder, a, b: builder.fmul(a, b))
divide = lane_operation(lambda builder, a, b: builder.fdiv(a, b))
minimum = lane_operation(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = lane_operation(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
multiply_add = lane_operation(lambda builder, a, b, c: call_llvm(builder, "llvm.fmuladd.v16f32", a, b, c))
last_lane = lane_operation(lambda builder, a: builder.shuffle_vector(a, a, INTEGERS(LANES - 1)))


@lane_operation
def where_equal(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("==", a, b), then, otherwise)


@lane_operation
def running_sums(builder: Any, x: Any) -> Any:
    """By turning and masking. Shifting zeros in becomes an instruction that waits for its target on AMD."""
    for shift in (1, 2, 4, 8):
        turned = builder.shuffle_vector(x, x, INTEGERS([(lane - shift) % LANES for lane in range(LANES)]))
        kept = FLOATS([float(lane >= shift) for lane in range(LANES)])
        x = call_llvm(builder, "llvm.fmuladd.v16f32", turned, kept, x)
    return x


@intrinsic
def count_below(typing: Any, a: Any, b: Any) -> Any:
    """In how many lanes a < b."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *arguments), ir.IntType(LANES))
        return builder.zext(builder.ctpop(bits), ir.IntType(64))

    return types.uint64(lanes, lanes), generate


@lane_operation
def exp2(builder: Any, x: Any) -> Any:
    """2 ** x for x up to 127, to a relative error of 1e-4. Below -100 it gives 2 ** -100."""
    x = builder.select(builder.fcmp_ordered("<", x, FLOATS(-100.0)), FLOATS(-100.0), x)
    whole = call_llvm(builder, "llvm.floor.v16f32", x)
    fraction = builder.fsub(x, whole)
    power = FLOATS(0.07802452)
    for coefficient in (0.22606716, 0.69583356, 0.99992522):  # the minimax cubic on [0, 1]
        power = call_llvm(builder, "llvm.fmuladd.v16f32", power, fraction, FLOATS(coefficient))
    exponent = builder.shl(builder.fptosi(whole, INTEGERS), INTEGERS(23))
    return builder.bitcast(builder.add(builder.bitcast(power, INTEGERS), exponent), FLOATS)


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching the cache line of `array.flat[index]`, which will be written."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        for_writing, every_cache, of_data = (ir.IntType(32)(flag) for flag in (1, 3, 1))
        call_llvm(
            builder, "llvm.prefetch.p0", address, for_writing, every_cache, of_data, returns=ir.VoidType()
        )
        return context.get_dummy_value()

    return types.none(array, types.intp), generate


def _fold(width: int) -> Any:
    """Halve every run of 2 * width lanes by adding its halves; in each run, a's sums come before b's."""
    first = [
        lane // (2 * width) * 2 * width + lane % width + LANES * (lane // width % 2) for lane in range(LANES)
    ]
    halves = INTEGERS(first), INTEGERS([lane + width for lane in first])
    return lane_operation(
        lambda builder, a, b: builder.fadd(*(builder.shuffle_vector(a, b, h) for h in halves))
    )


fold1, fold2, fold4, fold8 = map(_fold, (1, 2, 4, 8))
