"""The few operations that Numba cannot spell, in portable LLVM."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_INT32 = ir.IntType(32)
_PAIR = ir.VectorType(ir.IntType(64), 2)

yield_core: Any = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32()
)


def _data(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address of the first argument's elements."""
    return context.make_array(signature.args[0])(context, builder, args[0]).data


@intrinsic
def pairs_of(_: Any, array: Any) -> Any:
    """The same (n, 2) array, with the 2 known to the compiler, so that loops over it vectorise."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        view.shape = builder.insert_value(view.shape, context.get_constant(types.intp, 2), 1)
        return view._getvalue()

    return array(array), generate


@intrinsic
def add_pair(_: Any, array: Any, index: Any, first: Any, second: Any) -> Any:
    """Add two integers to the `index`th pair of an int64 array, in one vector instruction."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pairs = builder.bitcast(_data(context, builder, signature, args), _PAIR.as_pointer())
        address = builder.gep(pairs, [args[1]], inbounds=True)
        pair = ir.Constant(_PAIR, None)
        for lane in (0, 1):
            pair = builder.insert_element(pair, args[2 + lane], _INT32(lane))
        builder.store(builder.add(builder.load(address, align=8), pair), address, align=8)

    return types.void(array, types.uint64, types.int64, types.int64), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array.flat[index]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.gep(_data(context, builder, signature, args), [args[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep, data = _INT32(0), _INT32(3), _INT32(1)
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), read, keep, data])

    return types.void(array, types.uint64), generate


@intrinsic
def atomic_increment(_: Any, counter: Any) -> Any:
    """Add one to `counter[0]`, publishing this thread's earlier writes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _data(context, builder, signature, args)
        builder.atomic_rmw("add", address, ir.IntType(64)(1), "acq_rel")

    return types.void(counter), generate


@intrinsic
def atomic_load(_: Any, counter: Any) -> Any:
    """Read `counter[0]`, and see what the threads that raised it wrote before."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_data(context, builder, signature, args), "acquire", 8)

    return types.int64(counter), generate
