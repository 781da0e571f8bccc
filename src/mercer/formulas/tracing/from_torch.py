"""Record what PyTorch code runs, below its Python functions, modules and automatic gradients.

The real operations still run, and give shapes, views and constants. Beside each storage that depends on a point lies
an array of symbols, with the same layout, so views and writes through them need no rules. The real values of a point
are NaN, so that one which slips past the recorder cannot pass for a constant.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from mercer.formulas.tracing import operations
from mercer.formulas.tracing.libraries import in_order
from mercer.formulas.tracing.operations import as_exact, clipped, each, reduced
from mercer.formulas.tracing.symbols import (
    Traced,
    Unknown,
    entrywise,
    is_constant,
    is_symbolic,
    marked,
    refuse,
    take_as_finite,
    traced,
    varies,
)

torch: Any = import_module("torch")
pytree = import_module("torch.utils._pytree")
_DispatchMode = import_module("torch.utils._python_dispatch").TorchDispatchMode
_DECOMPOSITIONS = import_module("torch._decomp").decomposition_table
_from_numpy = torch.from_numpy

_EXACT_TYPES = (torch.float32, torch.float64, torch.bool, torch.int32, torch.int64)
_SOFTPLUS_IS_EXACT = 20  # PyTorch's own threshold, beyond which log(1 + eᵗ) is t to nine digits
_PLACE = Unknown("it uses the place of a largest or smallest value")


def _axes(dim: Any) -> Any:
    return None if dim is None or dim == [] else dim


def _sum(a: Any, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
    return reduced("add", a, _axes(dim), keepdim)


def _mean(a: Any, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
    total = _sum(a, dim, keepdim)
    return each("div", total, a.size // np.size(total))


def _norm(a: Any, ord: float | None = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
    if ord in (2, None):
        return each("sqrt", _sum(each("square", a), dim, keepdim))
    if abs(ord) == np.inf:
        return reduced("maximum" if ord > 0 else "minimum", each("abs", a), _axes(dim), keepdim)
    if ord == 0:
        return _sum(each("ne", a, 0), dim, keepdim)
    return entrywise("a^(1/b)" if ord != 1 else "a", _sum(entrywise("abs(a)^b", a, ord), dim, keepdim), ord)


def _distances(X: Any, Z: Any, p: float = 2, compute_mode: Any = None) -> Any:
    return _norm(each("sub", X[..., :, None, :], Z[..., None, :, :]), p, -1)


def _extreme(name: str, a: Any, other: Any = None, keepdim: bool = False) -> Any:
    """`max` takes one tensor, two tensors, or a tensor and an axis."""
    if isinstance(other, np.ndarray):
        return each(name, a, other)
    values = reduced(name, a, other, keepdim)
    return values if other is None else (values, _PLACE)


def _sorted(a: Any, dim: int = -1, descending: bool = False, stable: Any = None) -> Any:
    return np.flip(in_order(a, dim), dim) if descending else in_order(a, dim), _PLACE


def _divided(a: Any, b: Any, rounding_mode: str | None = None) -> Any:
    return each(rounding_mode, each("div", a, b)) if rounding_mode else each("div", a, b)


def _softplus(a: Any, beta: float = 1, threshold: float = _SOFTPLUS_IS_EXACT) -> Any:
    smooth = entrywise("log1p(exp(a*b))/b", a, beta)
    return (
        smooth
        if threshold >= _SOFTPLUS_IS_EXACT
        else each("where", entrywise("a*b > c", a, beta, threshold), a, smooth)
    )


def _added_product(a: Any, left: Any, right: Any, beta: float = 1, alpha: float = 1) -> Any:
    product = each("mul", alpha, left @ right)
    return each("add", product, each("mul", beta, a)) if beta else product


def _solved(matrix: Any, right: Any, *, upper: bool, left: bool = True, unitriangular: bool = False) -> Any:
    if varies(matrix):
        refuse("it factorises a matrix that depends on the points")
    matrix = (np.triu if upper else np.tril)(operations.as_floats(matrix))
    if unitriangular:
        matrix = np.where(np.eye(matrix.shape[-1]), 1, matrix)
    return np.linalg.inv(matrix) @ right if left else right @ np.linalg.inv(matrix)


def _softmax(a: Any, dim: int, half_to_float: bool) -> Any:
    return each("div", each("exp", a), _sum(each("exp", a), dim, keepdim=True))


def _truths(name: str, *arrays: Any) -> Any:
    return each(name, *map(_as_truth, arrays))


def _as_truth(a: Any) -> Any:
    return a if _is_truth(a) else each("ne", a, 0)


def _is_truth(a: Any) -> bool:
    return a.dtype == bool or getattr(a, "holds_truths", False)


def _are_equal(a: Any, b: Any) -> bool:
    return traced(a).node == traced(b).node or bool(traced(a) == b)


def _variance(a: Any, dim: Any = None, correction: float | None = None, keepdim: bool = False) -> Any:
    total = _sum(entrywise("(a - b)^2", a, _mean(a, dim, keepdim=True)), dim, keepdim)
    return each("div", total, a.size // np.size(total) - (1 if correction is None else correction))


def _are_close(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    tests = each("le", entrywise("abs(a - b)", a, b), entrywise("a + b*abs(c)", atol, rtol, b))
    return all(map(bool, tests.flat))


# Each takes the arguments of PyTorch's own schema, with an array for each tensor.
_RULES: dict[str, Callable[..., Any]] = {
    "add": lambda a, b, alpha=1: entrywise("a + c*b", a, b, alpha),
    "sub": lambda a, b, alpha=1: entrywise("a - c*b", a, b, alpha),
    "rsub": lambda a, b, alpha=1: entrywise("b - c*a", a, b, alpha),
    "div": _divided,
    "rsqrt": partial(entrywise, "1/sqrt(a)"),
    "sinc": partial(entrywise, "sinc(pi*a)"),
    "relu": partial(entrywise, "max(a, 0)"),
    "round": lambda a, decimals=0: entrywise("round(a*10^b)/10^b" if decimals else "round(a)", a, decimals),
    "softplus": _softplus,
    "_softmax": _softmax,
    "special_bessel_j0": partial(each, "j0"),
    "special_bessel_j1": partial(each, "j1"),
    "special_modified_bessel_k0": partial(each, "k0"),
    "special_modified_bessel_k1": partial(each, "k1"),
    "nan_to_num": lambda a, nan=None, posinf=None, neginf=None: take_as_finite(a),
    "clamp": lambda a, min=None, max=None: clipped(a, min, max),
    "hardtanh": lambda a, min_val=-1, max_val=1: clipped(a, min_val, max_val),
    "clamp_min": partial(each, "maximum"),
    "clamp_max": partial(each, "minimum"),
    "masked_fill": lambda a, mask, value: entrywise("where(a, b, c)", mask, value, a),
    "fill": lambda a, value: value,
    "zero": lambda a: 0,
    "copy": lambda a, source, non_blocking=False: source,
    **dict.fromkeys(("clone", "_to_copy", "_conj_physical"), lambda a, **layout: a),
    **{f"logical_{name}": partial(_truths, name) for name in ("and", "or", "xor", "not")},
    "sum": _sum,
    "mean": _mean,
    "var": _variance,
    "var_mean": lambda a, dim=None, correction=None, keepdim=False: (
        _variance(a, dim, correction=correction, keepdim=keepdim),
        _mean(a, dim, keepdim),
    ),
    "prod": lambda a, dim=None, keepdim=False, dtype=None: reduced("multiply", a, dim, keepdim),
    "cumsum": lambda a, dim, dtype=None: np.add.accumulate(a, dim),
    "cumprod": lambda a, dim, dtype=None: np.multiply.accumulate(a, dim),
    "amax": lambda a, dim=None, keepdim=False: reduced("maximum", a, _axes(dim), keepdim),
    "amin": lambda a, dim=None, keepdim=False: reduced("minimum", a, _axes(dim), keepdim),
    "max": partial(_extreme, "maximum"),
    "min": partial(_extreme, "minimum"),
    "any": lambda a, dim=None, keepdim=False: reduced("maximum", _as_truth(a), dim, keepdim),
    "all": lambda a, dim=None, keepdim=False: reduced("multiply", _as_truth(a), dim, keepdim),
    "sort": _sorted,
    **dict.fromkeys(("linalg_vector_norm", "norm"), _norm),
    **dict.fromkeys(("_cdist_forward", "_euclidean_dist"), _distances),
    "dist": lambda a, b, p=2: _norm(each("sub", a, b), p),
    "_pdist_forward": lambda X, p=2: _distances(X, X, p)[np.triu_indices(len(X), 1)],
    **dict.fromkeys(("mm", "bmm", "mv", "dot"), np.matmul),
    **dict.fromkeys(("addmm", "baddbmm", "addmv"), _added_product),
    "linalg_solve_triangular": _solved,
}
# They give Python a truth value, and so are branches.
_DECISIONS: dict[str, Callable[..., bool]] = {
    "equal": lambda a, b: a.shape == b.shape and all(map(_are_equal, a.flat, b.flat)),
    "allclose": _are_close,
}
_MOVING = {
    *("cat", "stack", "repeat", "flip", "roll", "tril", "triu", "diag_embed", "block_diag", "take"),
    *("index", "index_select", "gather", "masked_select", "index_copy", "index_put", "_index_put_impl", "embedding"),
    *("slice_scatter", "select_scatter", "diagonal_scatter", "select_backward", "slice_backward", "diagonal_backward"),
}
_INDICES = ("index", "indices", "mask")  # the arguments of those that say where entries go
_SHAPE_ALONE = {f"{name}_like" for name in ("zeros", "ones", "full", "empty")}
_SHAPE_ALONE |= {f"new_{name}" for name in ("zeros", "ones", "full", "empty", "empty_strided")}
_KEEPING = ("clone", "_to_copy", "copy", "rsub", "sum", "prod", "clamp", "clamp_min", "clamp_max", "mm", "bmm", "mv")


def _tensors(tree: Any) -> list[Any]:
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _is_small_and_finite(tensor: Any) -> bool:
    is_small = tensor.numel() <= operations.FEW and tensor.layout == torch.strided
    return bool(is_small and tensor.dtype in (torch.float32, torch.float64) and tensor.isfinite().all())


def _key(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)


class _Recorder(_DispatchMode):  # type: ignore[misc, valid-type]
    def __init__(self) -> None:
        super().__init__()
        self.symbols: dict[int, tuple[Any, Any]] = {}  # by storage: a tensor that keeps it alive, and its entries
        self.made: dict[int, Any] = {}  # the storages that this call has made, and so may write to
        self.opened: list[Any] = []  # the operations that are being run as simpler ones

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or its first use imports the compiler, which takes seconds

    def view(self, tensor: Any) -> Any:
        """The tensor's symbols, or None."""
        if tensor.layout != torch.strided or (found := self.symbols.get(_key(tensor))) is None:
            return None
        owner, flat = found
        if owner.dtype != tensor.dtype or tensor.is_neg():
            refuse(f"it views its values as {tensor.dtype}")
        if len(flat) * tensor.element_size() != tensor.untyped_storage().nbytes():
            refuse("it resizes a tensor")
        strides = [stride * flat.itemsize for stride in tensor.stride()]
        view = marked(as_strided(flat[tensor.storage_offset() :], tuple(tensor.shape), strides))
        view.holds_truths = tensor.dtype == torch.bool
        return view

    def varies(self, tensor: Any) -> bool:
        return varies(self.view(tensor))

    def read(self, tensor: Any) -> Any:
        view = self.view(tensor)
        return tensor.detach().to_dense().numpy().copy() if view is None else view

    def write(self, tensor: Any, values: Any) -> None:
        if self.view(tensor) is None:
            whole = torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage())
            self.symbols[_key(tensor)] = tensor, whole.numpy().astype(object)
        self.view(tensor)[...] = np.asarray(values, dtype=object)

    def tensor(self, values: Any, dtype: Any = None, *, shares: bool = False) -> Any:
        """A new tensor of these symbols. If it `shares` an array's memory, a write to either shows in both."""
        values = np.asarray(values, dtype=object)
        if dtype not in (None, float, torch.float32, torch.float64):
            refuse(f"it casts its input to {dtype}")
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            real = np.full(values.shape, np.nan) if varies(values) else operations.as_floats(values)
            tensor = torch.tensor(real, dtype=torch.float32 if dtype == torch.float32 else torch.float64)
            self.made[_key(tensor)] = tensor
            flat = values.reshape(-1) if shares and dtype != torch.float32 else values.flatten()
            flat.flags.writeable = not shares or dtype == torch.float32 or values.flags.c_contiguous
            self.symbols[_key(tensor)] = tensor, flat
        return tensor

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        with torch._C.DisableTorchFunction():
            is_view = func.is_view or torch.Tag.inplace_view in func.tags or name == "_unsafe_view"
            if is_view and name != "lift_fresh":  # which hands over a new tensor
                return func(*args, **(kwargs or {}))
            try:
                return self._run(func, name.removesuffix("_"), args, kwargs or {})
            except (TypeError, ValueError, AttributeError) as error:  # PyTorch's own are RuntimeError and IndexError
                refuse(f"it calls torch's {name} in a way that is not understood ({error})"[:200])

    def _run(self, func: Any, name: str, args: Any, kwargs: Any) -> Any:
        inputs = [] if name in _SHAPE_ALONE else _tensors((args, kwargs))
        if not any(map(self.varies, inputs)):
            return self._on_constants(func, name, args, kwargs, inputs)
        if name == "_local_scalar_dense":
            if args[0].dtype != torch.bool:
                refuse("it turns a tensor into a Python number")
            return bool(self.read(args[0]).item())
        if name in _DECISIONS:
            return self._by_rule(_DECISIONS[name], args, kwargs)
        if name in _MOVING or name in _RULES or operations.shared_name(name):
            return self._on_symbols(func, name, args, kwargs)
        simpler = _DECOMPOSITIONS.get(func) or getattr(func, "impl_aten", None)
        if simpler is None or func in self.opened:  # PyTorch writes some operations in terms of each other
            refuse(f"it calls torch's {name}, which formulas lack")
        self.opened.append(func)
        try:
            with self:
                return simpler(*args, **kwargs)
        finally:
            self.opened.pop()

    def _on_constants(self, func: Any, name: str, args: Any, kwargs: Any, inputs: list[Any]) -> Any:
        result = func(*args, **kwargs)
        keeps_symbols = (name in _MOVING or name in _KEEPING) and any(self.view(each) is not None for each in inputs)
        is_worked_out = inputs and not func._schema.is_mutable and (operations.is_algebraic(name) or keeps_symbols)
        if is_worked_out and all(map(_is_small_and_finite, [*inputs, *_tensors(result)])):
            return self._on_symbols(func, name, args, kwargs)
        for tensor in _tensors(result):
            if tensor.layout != torch.strided:
                continue
            if not func._schema.is_mutable:
                self.made[_key(tensor)] = tensor
                if "empty" in name and tensor.is_floating_point():  # a proof must show that every entry is filled in
                    tensor.fill_(np.nan)
            elif self.view(tensor) is not None:
                self.write(tensor, tensor.detach().numpy())
        return result

    def _by_rule(self, rule: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        options = {name: value for name, value in kwargs.items() if name != "out"}
        args, options = pytree.tree_map_only(torch.Tensor, self.read, (args, options))
        if not is_symbolic(args):  # a few constants
            args = tuple(as_exact(arg) if isinstance(arg, np.ndarray) else arg for arg in args)
        return rule(*args, **options)

    def _on_symbols(self, func: Any, name: str, args: Any, kwargs: Any) -> Any:
        changed = kwargs.get("out", args[0]) if func._schema.is_mutable else None
        if changed is not None and _key(changed) not in self.made:
            refuse("it writes values that depend on the points into a tensor that outlives the call")
        if name in _MOVING:
            args = self._with_decided_indices(func, args)
            values = self._moved(func, args, kwargs)
        else:
            values = self._by_rule(_RULES.get(name) or partial(each, name), args, kwargs)
        is_from_points = any(map(self.varies, _tensors((args, kwargs))))
        result = func(*args, **kwargs)
        first = _tensors(result)[0]
        sources = _tensors(args[1:] if name == "copy" else args)
        is_from_reals = any(each.is_floating_point() for each in sources)
        if first.dtype not in _EXACT_TYPES or (is_from_reals and first.dtype in (torch.int32, torch.int64)):
            refuse(f"it casts its input to {first.dtype}")
        if operations.needs_truths(name) and first.dtype != torch.bool:
            refuse("it works on the bits of whole numbers")
        if first.dtype == torch.bool and name in ("add", "sum", "copy", "_to_copy", "fill", "masked_fill"):
            values = each("ne", values, 0)
        for tensor, symbols in zip(_tensors(result), values if isinstance(values, tuple) else [values], strict=True):
            self.made[_key(tensor)] = tensor
            self.write(tensor, symbols)
            if is_from_points:
                self._mend(tensor)
        return result

    def _mend(self, tensor: Any) -> None:
        """x − x is a constant, and its real value must be that and not NaN, since it may be worked on alone."""
        view = np.asarray(self.view(tensor))
        if (constant := np.frompyfunc(is_constant, 1, 1)(view.ravel()).astype(bool).reshape(view.shape)).any():
            tensor.detach().numpy()[constant] = operations.as_floats(view[constant])

    def _with_decided_indices(self, func: Any, args: Any) -> Any:
        """A mask that picks entries sets the shape of the result, so it is a branch."""

        def decided(index: Any) -> Any:
            if not self.varies(index):
                return index
            if index.dtype != torch.bool:
                refuse("it uses a value that depends on the points as an index")
            return torch.tensor([bool(each) for each in self.read(index).flat], dtype=torch.bool).view(index.shape)

        named = zip(func._schema.arguments, args, strict=False)
        return [
            pytree.tree_map_only(torch.Tensor, decided, arg) if each.name in _INDICES else arg for each, arg in named
        ]

    def _moved(self, func: Any, args: Any, kwargs: Any) -> Any:
        named = dict(zip((each.name for each in func._schema.arguments), args, strict=False))
        if named.get("accumulate") or "out" in kwargs:
            refuse(f"it calls torch's {func.overloadpacket.__name__} in a way that is not understood")
        data = _tensors([arg for name, arg in named.items() if name not in _INDICES])

        def move(*numbered: Any) -> Any:
            pending = iter(map(torch.tensor, numbered))
            given = [
                arg if name in _INDICES else pytree.tree_map_only(torch.Tensor, lambda _: next(pending), arg)
                for name, arg in named.items()
            ]
            return func(*given, **kwargs).numpy()

        return operations.rearranged(move, *map(self.read, data))


class _Borders(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Where values enter and leave tensors. None of that reaches the recorder by itself."""

    def __init__(self, recorder: _Recorder) -> None:
        super().__init__()
        self.recorder = recorder

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, recorder = getattr(func, "__name__", ""), self.recorder
        # While code is traced, its `float` is a stand-in.
        kwargs = {key: getattr(value, "original", value) for key, value in (kwargs or {}).items()}
        if name in ("tensor", "as_tensor", "asarray", "new_tensor") and args:
            data = args[-1] if name == "new_tensor" else args[0]
            if not isinstance(data, torch.Tensor) and is_symbolic(values := self._symbols_in(data)):
                dtype = args[1] if name == "as_tensor" and len(args) > 1 else kwargs.get("dtype")
                tensor = recorder.tensor(values, dtype, shares=name in ("as_tensor", "asarray") and values is data)
                return tensor.requires_grad_(bool(kwargs.get("requires_grad")))
        if name in _LEAVING and isinstance(args[0], torch.Tensor):
            if (view := self.recorder.view(args[0])) is not None and varies(view):
                return _LEAVING[name](view, args[0].dtype)
            if view is not None and name in ("numpy", "__array__") and not self._forget(args[0]):
                refuse("it hands NumPy a part of a tensor that depends on the points")
        args = [
            recorder.tensor(arg) if isinstance(arg, Traced | np.ndarray) and is_symbolic(arg) else arg for arg in args
        ]
        kwargs = {key: recorder.tensor(value) if isinstance(value, Traced) else value for key, value in kwargs.items()}
        return func(*args, **kwargs)

    def _forget(self, tensor: Any) -> bool:
        """NumPy may write to a constant's real values, and then its symbols would be out of date."""
        if varies(self.recorder.symbols[_key(tensor)][1]):
            return False
        del self.recorder.symbols[_key(tensor)]
        return True

    def _symbols_in(self, data: Any) -> Any:
        if isinstance(data, list | tuple):
            return [self._symbols_in(each) for each in data]
        if isinstance(data, torch.Tensor):
            return data.item() if (view := self.recorder.view(data)) is None else traced(view.item())
        return data


def _as_numpy(view: Any, dtype: Any) -> Any:
    if dtype == torch.bool:
        return np.asarray(view).astype(bool)
    return view if dtype.is_floating_point else refuse("it uses its input as a whole number")


def _refused(view: Any, dtype: Any) -> Any:
    refuse("it reads the memory of a tensor")


_LEAVING: dict[str, Callable[[Any, Any], Any]] = {
    "numpy": _as_numpy,
    "__array__": _as_numpy,
    "tolist": lambda view, dtype: _as_numpy(view, dtype).tolist(),
    "item": lambda view, dtype: _as_numpy(view, dtype).item(),
    **dict.fromkeys(("__dlpack__", "__repr__", "__format__", "__reduce_ex__", "__deepcopy__", "apply_"), _refused),
}


@contextmanager
def recording() -> Iterator[None]:
    """Within it, an array of symbols may be made a tensor, and such a tensor gives its symbols back to NumPy."""
    recorder = _Recorder()
    torch.from_numpy = lambda array: recorder.tensor(array, shares=True) if is_symbolic(array) else _from_numpy(array)
    try:
        with _Borders(recorder), recorder:
            yield
    finally:
        torch.from_numpy = _from_numpy
