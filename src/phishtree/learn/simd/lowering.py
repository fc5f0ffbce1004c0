"""Teach Numba the vectors, views and references that intrinsics work on. This is imported only to compile."""

import inspect
import operator
from collections.abc import Callable
from typing import Any, get_args

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import lower_builtin, lower_getattr_generic, models, register_model, type_callable

from phishtree.learn.simd.instructions import BIT, DOUBLES, INT32, INT64, WIDTH, address, repeat
from phishtree.learn.simd.intrinsics import Intrinsic, Lanes, Mask, Reference, Values, View, Words
from phishtree.learn.simd.words import N_WORDS

# Vectors


class VectorType(types.Type):
    def __init__(self, name: str, llvm_type: Any) -> None:
        self.llvm_type = llvm_type
        super().__init__(name)


LANES = VectorType("lanes", DOUBLES)
MASK = VectorType("mask", ir.VectorType(BIT, WIDTH))
WORDS = VectorType("words", ir.VectorType(INT32, N_WORDS))


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, kind.llvm_type)


def _as_vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A number fills every lane."""
    if isinstance(kind, VectorType):
        return value
    return repeat(builder, context.cast(builder, value, kind, types.float64), WIDTH)


def _define_operator(operations: list[Any], result: VectorType, emit: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any) -> Any:
        return result if isinstance(left, VectorType) or isinstance(right, VectorType) else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in zip(signature.args, args, strict=True)))

    for operation in operations:
        type_callable(operation)(lambda _: typer)
        for kinds in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
            lower_builtin(operation, *kinds)(lower)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


_define_operator([operator.add, operator.iadd], LANES, ir.IRBuilder.fadd)
_define_operator([operator.sub, operator.isub], LANES, ir.IRBuilder.fsub)
_define_operator([operator.mul, operator.imul], LANES, ir.IRBuilder.fmul)
_define_operator([operator.truediv], LANES, ir.IRBuilder.fdiv)
_define_operator([operator.and_, operator.iand], MASK, ir.IRBuilder.and_)
_define_operator([operator.or_, operator.ior], MASK, ir.IRBuilder.or_)
_define_operator([operator.gt], MASK, _comparison(">"))
_define_operator([operator.ge], MASK, _comparison(">="))
_define_operator([operator.lt], MASK, _comparison("<"))
_define_operator([operator.le], MASK, _comparison("<="))
_define_operator([operator.eq], MASK, _comparison("=="))

# Views


class ViewType(types.Type):
    def __init__(self, dtype: Any, ndim: int = 1) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"View({dtype}, {ndim})")

    def item(self) -> Any:
        if self.ndim == 2:
            return ViewType(self.dtype)
        return types.int64 if isinstance(self.dtype, types.Integer) else self.dtype


@register_model(ViewType)
class ViewModel(models.StructModel):
    def __init__(self, manager: Any, kind: ViewType) -> None:
        fields = [("data", types.CPointer(kind.dtype)), ("length", types.intp), ("width", types.intp)]
        super().__init__(manager, kind, fields)


@infer_global(operator.getitem)
class GetItem(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        view, index = args
        if not isinstance(view, ViewType):
            return None
        if isinstance(index, types.SliceType):
            if index.has_step:
                raise TypingError("a slice of a view cannot have a step")
            return view(view, index)
        return view.item()(view, types.intp) if isinstance(index, types.Integer) else None


@infer_global(operator.setitem)
class SetItem(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        return types.void(args[0], types.intp, args[0].dtype) if isinstance(args[0], ViewType) else None


@infer_global(len)
class Length(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        return types.intp(*args) if isinstance(args[0], ViewType) else None


@lower_builtin(operator.getitem, ViewType, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    view, index = args
    if kind.ndim == 2:
        width = builder.extract_value(view, 2)
        return cgutils.make_anonymous_struct(builder, [address(builder, view, builder.mul(index, width)), width, width])
    item = context.unpack_value(builder, kind.dtype, address(builder, view, index))
    return context.cast(builder, item, kind.dtype, kind.item())


@lower_builtin(operator.getitem, ViewType, types.SliceType)
def _get_slice(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    view, bounds = args
    length, width = builder.extract_value(view, 1), builder.extract_value(view, 2)
    start, stop = builder.extract_value(bounds, 0), builder.extract_value(bounds, 1)
    stop = builder.select(builder.icmp_signed("<", stop, length), stop, length)
    length = builder.select(builder.icmp_signed("<", start, stop), builder.sub(stop, start), INT64(0))
    data = address(builder, view, builder.mul(start, width) if signature.args[0].ndim == 2 else start)
    return cgutils.make_anonymous_struct(builder, [data, length, width])


@lower_builtin(operator.setitem, ViewType, types.Integer, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, args: Any) -> None:
    view, index, value = args
    context.pack_value(builder, signature.args[0].dtype, value, address(builder, view, index))


@lower_builtin(len, ViewType)
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 1)


# References


class ReferenceType(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"{target.instance_class.__module__}.{target.instance_class.__name__}&")

    @property
    def key(self) -> Any:
        return self.target


@register_model(ReferenceType)
class ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: ReferenceType) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@infer_getattr
class ReferenceFields(AttributeTemplate):
    key = ReferenceType

    def generic_resolve(self, reference: ReferenceType, name: str) -> Any:  # type: ignore[override]
        if name not in reference.target.fields:
            return None
        field = reference.target[reference.target.fields.index(name)]
        if isinstance(field, types.Array):
            return ViewType(field.dtype, field.ndim)
        return ReferenceType(field) if isinstance(field, types.BaseNamedTuple) else field


@lower_getattr_generic(ReferenceType)
def _read_field(context: Any, builder: Any, reference: ReferenceType, pointer: Any, name: str) -> Any:
    index = reference.target.fields.index(name)
    field = reference.target[index]
    field_pointer = cgutils.gep_inbounds(builder, pointer, 0, index)
    if isinstance(field, types.BaseNamedTuple):
        return field_pointer
    if not isinstance(field, types.Array):
        return builder.load(field_pointer)
    array = context.make_array(field)(context, builder, ref=field_pointer)
    shape = cgutils.unpack_tuple(builder, array.shape)
    return cgutils.make_anonymous_struct(builder, [array.data, shape[0], shape[-1]])


# Intrinsics

_FIXED_TYPES = {int: types.intp, float: types.float64, None: types.void, Lanes: LANES, Mask: MASK, Words: WORDS}


def declare(intrinsic: Intrinsic) -> Any:
    """Register an intrinsic under the signature that its annotations give, and return its Numba type."""
    signature = inspect.signature(intrinsic.function)
    annotations = [parameter.annotation for parameter in signature.parameters.values()]

    def works_on_lanes(kinds: Any) -> bool:
        return (Values, LANES) in zip(annotations, kinds, strict=True)

    def parameter_type(annotation: Any, given: Any) -> Any:
        if annotation in (Lanes, Values):
            return LANES if given == LANES else types.float64
        if annotation == View and not isinstance(given, ViewType):
            raise TypingError(f"{intrinsic.function.__name__} takes arrays only through by_reference")
        return _FIXED_TYPES.get(annotation, given)

    def result_type(annotation: Any, kinds: Any) -> Any:
        if annotation in _FIXED_TYPES:
            return _FIXED_TYPES[annotation]
        if annotation == Values:
            return LANES if works_on_lanes(kinds) else types.float64
        if annotation == View:
            return kinds[-1]
        if annotation == Reference:
            return ReferenceType(kinds[0])
        return types.Tuple([result_type(each, kinds) for each in get_args(annotation)])

    class Template(AbstractTemplate):
        key = intrinsic.function

        def generic(self, args: Any, _: Any) -> Any:
            kinds = [parameter_type(*pair) for pair in zip(annotations, args, strict=True)]
            return result_type(signature.return_annotation, kinds)(*kinds)

    @lower_builtin(intrinsic.function, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, call: Any, args: Any) -> Any:
        vectors = (Lanes, Values) if works_on_lanes(call.args) else (Lanes,)
        values = [
            _as_vector(context, builder, kind, value) if annotation in vectors else value
            for annotation, kind, value in zip(annotations, call.args, args, strict=True)
        ]
        result = intrinsic.emit(builder, *values)
        if isinstance(result, tuple):
            return context.make_tuple(builder, call.return_type, result)
        return context.get_dummy_value() if call.return_type == types.void else result

    cpu_target.target_context.refresh()  # A kernel is being compiled already, and must see what is registered here.
    return types.Function(Template)
