"""Hand a whole NamedTuple of arrays from kernel to kernel as one pointer.

Numba passes an array as seven machine words and tests every index for being negative. The grower calls
dozens of helpers a node, so that would cost more than the work. Through `by_reference(state)`, a kernel sees

- `state.inner`, for a nested NamedTuple, as another reference;
- `state.array` as a span, which knows `span[i]`, `span[i] = x`, `span[i:]` and `len(span)`, and, with two
  dimensions, `span[i]` for a row. Indices are never negative, and every integer is read as int64.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import lower_builtin, lower_getattr_generic, models, register_model

# Callers leave out an intrinsic's first argument, which a type checker cannot know.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"{target.instance_class.__module__}.{target.instance_class.__name__}&")

    @property
    def key(self) -> Any:
        return self.target


class Span(types.Type):
    def __init__(self, dtype: Any, ndim: int = 1) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"Span({dtype}, {ndim})")

    def item(self) -> Any:
        if self.ndim == 2:
            return Span(self.dtype)
        return types.int64 if isinstance(self.dtype, types.Integer) else self.dtype


@register_model(Reference)
class ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@register_model(Span)
class SpanModel(models.StructModel):
    def __init__(self, manager: Any, kind: Span) -> None:
        fields = [("data", types.CPointer(kind.dtype)), ("length", types.intp), ("width", types.intp)]
        super().__init__(manager, kind, fields)


@intrinsic
def by_reference(typing: Any, state: Any) -> Any:
    """A reference to a NamedTuple, good until the calling kernel returns. Its arrays must be C-contiguous."""
    return Reference(state)(state), lambda context, builder, _, args: cgutils.alloca_once_value(builder, args[0])


@intrinsic
def copy(typing: Any, target: Any, source: Any, count: Any) -> Any:
    """Copy `count` items of the source's type between spans that do not overlap."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        size = context.get_abi_sizeof(context.get_data_type(source.dtype))
        cgutils.raw_memcpy(builder, address(builder, args[0]), address(builder, args[1]), args[2], size)

    return types.void(target, source, types.intp), emit


@intrinsic
def viewed_like(typing: Any, memory: Any, pattern: Any) -> Any:
    """The span `memory`, read as items of the same type as `pattern`'s, which must be no wider."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = builder.bitcast(address(builder, args[0]), address(builder, args[1]).type)
        return builder.insert_value(args[1], data, 0)

    return pattern(memory, pattern), emit


@intrinsic
def prefetch(typing: Any, span: Any, index: Any) -> Any:
    """Start bringing an item into the cache. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit_prefetch(builder, builder.bitcast(address(builder, *args), cgutils.voidptr_t))

    return types.void(span, types.intp), emit


def emit_prefetch(builder: Any, pointer: Any) -> None:
    hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # For reading, to be kept, and data.
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, *hints)


def address(builder: Any, span: Any, index: Any = None) -> Any:
    data = builder.extract_value(span, 0)
    return data if index is None else builder.gep(data, [index])


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _seen_as(field: Any) -> Any:
    if isinstance(field, types.Array):
        return Span(field.dtype, field.ndim)
    return Reference(field) if isinstance(field, types.BaseNamedTuple) else field


@infer_getattr
class ReferenceFields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:  # type: ignore[override]
        return _seen_as(reference.target[reference.target.fields.index(name)])


@lower_getattr_generic(Reference)
def _read_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    index = reference.target.fields.index(name)
    field, at = reference.target[index], cgutils.gep_inbounds(builder, pointer, 0, index)
    if isinstance(field, types.BaseNamedTuple):
        return at
    if not isinstance(field, types.Array):
        return builder.load(at)
    array = context.make_array(field)(context, builder, ref=at)
    shape = cgutils.unpack_tuple(builder, array.shape)
    return cgutils.make_anonymous_struct(builder, [array.data, shape[0], shape[-1]])


@infer_global(operator.getitem)
class GetItem(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        span, index = args
        if not isinstance(span, Span):
            return None
        if isinstance(index, types.SliceType):
            return span(span, index)
        return span.item()(span, types.intp) if isinstance(index, types.Integer) else None


@infer_global(operator.setitem)
class SetItem(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        return types.void(args[0], types.intp, args[0].dtype) if isinstance(args[0], Span) else None


@infer_global(len)
class Length(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        return types.intp(*args) if isinstance(args[0], Span) else None


@lower_builtin(operator.getitem, Span, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind, (span, index) = signature.args[0], args
    if kind.ndim == 2:
        width = builder.extract_value(span, 2)
        return cgutils.make_anonymous_struct(builder, [address(builder, span, builder.mul(index, width)), width, width])
    item = context.unpack_value(builder, kind.dtype, address(builder, span, index))
    return context.cast(builder, item, kind.dtype, kind.item())


@lower_builtin(operator.getitem, Span, types.SliceType)
def _get_tail(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind, span, start = signature.args[0], args[0], builder.extract_value(args[1], 0)
    length, width = builder.extract_value(span, 1), builder.extract_value(span, 2)
    data = address(builder, span, builder.mul(start, width) if kind.ndim == 2 else start)
    return cgutils.make_anonymous_struct(builder, [data, builder.sub(length, start), width])


@lower_builtin(operator.setitem, Span, types.Integer, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, args: Any) -> None:
    context.pack_value(builder, signature.args[0].dtype, args[2], address(builder, args[0], args[1]))


@lower_builtin(len, Span)
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 1)
