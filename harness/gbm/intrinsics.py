"""The few operations that Numba cannot spell, in portable LLVM."""

import math
import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_PAIR = ir.VectorType(_INT64, 2)
_JOB = ir.FunctionType(ir.VoidType(), [_INT64] * 3)  # its arguments' address, member and size

yield_core: Any = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32()
)


def _data(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address of the first argument's elements."""
    return context.make_array(signature.args[0])(context, builder, args[0]).data


def _element(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address of the first argument's element, at the flat index that is the second."""
    return builder.gep(_data(context, builder, signature, args), [args[1]])


@intrinsic
def pairs_of(_: Any, array: Any) -> Any:
    """The same (n, 2) array, with the 2 known to the compiler, so that loops over it vectorise."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        view.shape = builder.insert_value(view.shape, context.get_constant(types.intp, 2), 1)
        return view._getvalue()

    return array(array), generate


@intrinsic
def viewed_as(_: Any, array: Any, scalar: Any) -> Any:
    """`array.view(scalar)` for indexing only: it keeps the shape, and compiles quickly."""
    kind = array.copy(dtype=scalar.instance_type)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = context.make_array(array)(context, builder, args[0])
        view = context.make_array(kind)(context, builder)
        data = builder.bitcast(source.data, view.data.type)
        populate_array(view, data, source.shape, source.strides, source.itemsize, meminfo=None)
        return view._getvalue()

    return kind(array, scalar), generate


@intrinsic(prefer_literal=True)
def on_stack(_: Any, scalar: Any, *shape: Any) -> Any:
    """An empty array of constant shape, which lasts until the calling function returns."""
    kind = types.Array(scalar.instance_type, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lengths, element = [each.literal_value for each in shape], context.get_data_type(kind.dtype)
        data = cgutils.alloca_once(builder, element, math.prod(lengths))
        data.align, width = 64, context.get_abi_sizeof(element)
        strides = [_INT64(width * math.prod(lengths[axis + 1 :])) for axis in range(kind.ndim)]
        array = context.make_array(kind)(context, builder)
        populate_array(array, data, list(map(_INT64, lengths)), strides, width, meminfo=None)
        return array._getvalue()

    return kind(scalar, types.StarArgTuple.from_types(shape)), generate


@intrinsic
def which_reach(_: Any, array: Any, start: Any, least: Any) -> Any:
    """A bit for each of the 32 elements of an int32 array from `start`: is it `least` or more?"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, address = ir.VectorType(_INT32, 32), _element(context, builder, signature, args)
        values = builder.load(builder.bitcast(address, kind.as_pointer()), align=4)
        first = builder.insert_element(kind(None), args[2], _INT32(0))
        reach = builder.icmp_signed(">=", values, builder.shuffle_vector(first, first, kind(None)))
        return builder.bitcast(reach, _INT32)

    return types.uint32(array, types.int64, types.int32), generate


@intrinsic
def look_up_bits(_: Any, indices: Any, start: Any, bits: Any, out: Any) -> Any:
    """For each of 32 `indices` from `start`, `out` gets 0 unless that one of 256 bits is set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.VectorType(ir.IntType(8), 32)

        def vector_at(position: int, offset: Any) -> Any:
            data = context.make_array(signature.args[position])(
                context, builder, args[position]
            ).data
            return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())

        def shuffled(table: Any, places: Any) -> Any:  # LLVM finds the processor's byte shuffle
            found = kind(None)
            for lane in map(_INT32, range(32)):
                byte = builder.extract_element(table, builder.extract_element(places, lane))
                found = builder.insert_element(found, byte, lane)
            return found

        chosen = builder.load(vector_at(0, args[1]), align=1)
        places = builder.lshr(chosen, kind([3] * 32))
        if sys.byteorder == "big":
            places = builder.xor(places, kind([7] * 32))
        found = shuffled(builder.load(vector_at(2, _INT64(0)), align=1), places)
        masks = builder.shl(kind([1] * 32), builder.and_(chosen, kind([7] * 32)))
        builder.store(builder.and_(found, masks), vector_at(3, args[1]), align=1)

    return types.void(indices, types.int64, bits, out), generate


@intrinsic
def add_pair(_: Any, array: Any, start: Any, index: Any, first: Any, second: Any) -> Any:
    """Add two integers to pair `start + index` of an int64 array, in one vector instruction."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pairs = builder.bitcast(_data(context, builder, signature, args), _PAIR.as_pointer())
        address = builder.gep(builder.gep(pairs, [args[2]]), [args[1]])  # a constant start is free
        pair = ir.Constant(_PAIR, None)
        for lane in (0, 1):
            pair = builder.insert_element(pair, args[3 + lane], _INT32(lane))
        builder.store(builder.add(builder.load(address, align=8), pair), address, align=8)

    return types.void(array, types.int64, types.uint64, types.int64, types.int64), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array.flat[index]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _element(context, builder, signature, args)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep, data = _INT32(0), _INT32(3), _INT32(1)
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), read, keep, data])

    return types.void(array, types.uint64), generate


@intrinsic
def atomic_increment(_: Any, array: Any, index: Any) -> Any:
    """Return `array[index]` and add one to it, publishing this thread's earlier writes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _element(context, builder, signature, args)
        return builder.atomic_rmw("add", address, _INT64(1), "acq_rel")

    return types.int64(array, types.int64), generate


@intrinsic
def atomic_replace(_: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
    """Set `array[index]` to `new` if it is still `old`, and say whether it was."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _element(context, builder, signature, args)
        return builder.extract_value(builder.cmpxchg(address, *args[2:], "acq_rel", "acquire"), 1)

    return types.boolean(array, types.int64, types.int64, types.int64), generate


@intrinsic
def atomic_load(_: Any, array: Any, index: Any) -> Any:
    """Read `array[index]`, and see what the threads that changed it wrote before."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_element(context, builder, signature, args), "acquire", 8)

    return types.int64(array, types.int64), generate


def job_maker(function: Any) -> Any:
    """An intrinsic that turns `args` into a job: two addresses, valid until its caller returns.

    With them, `run_job` on any thread calls `function(member, size, *args)`.
    """

    @intrinsic
    def make_job(_: Any, arguments: Any) -> Any:
        kinds = (types.int64, types.int64, *arguments)
        compiled = function.get_compile_result(types.void(*kinds))

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            context.add_linking_libs([compiled.library])
            stored = cgutils.alloca_once_value(builder, args[0])
            entry = ir.Function(builder.module, _JOB, "job")
            entry.linkage = "internal"
            inside, (address, *place) = ir.IRBuilder(entry.append_basic_block()), entry.args
            loaded = cgutils.unpack_tuple(
                inside, inside.load(inside.inttoptr(address, stored.type))
            )
            callee = context.declare_function(builder.module, compiled.fndesc)
            context.call_conv.call_function(inside, callee, types.void, kinds, place + loaded)
            inside.ret_void()
            return cgutils.pack_array(
                builder, [builder.ptrtoint(p, _INT64) for p in (entry, stored)]
            )

        return types.UniTuple(types.int64, 2)(arguments), generate

    return make_job


@intrinsic
def run_job(_: Any, code: Any, arguments: Any, member: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.call(builder.inttoptr(args[0], _JOB.as_pointer()), args[1:])

    return types.void(*[types.int64] * 4), generate
