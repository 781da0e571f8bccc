"""GSTools' covariance models, which are functions of a distance. The nugget is white noise, as in its kriging."""

import copy
from typing import Any

import numpy as np
from scipy.spatial import distance

from mercer.subject.libraries.model import Adapter, Chooser, Dimensions, Kernel, Points, labelled

_DISTANCES = "np.linalg.norm(model.isometrize(X.T)[:, :, None] - model.isometrize(Z.T)[:, None], axis=0)"
_COVARIANCE = f"(lambda model: model.covariance({_DISTANCES}))(kernel)"
_VARIOGRAM = f"(lambda model: model.variogram(r := {_DISTANCES}) * (r > 0))(kernel)"


def label(model: Any) -> str:
    options = (f"{name}={getattr(model, name):g}" for name in model.opt_arg)
    return labelled(model, map(label, model.models) if hasattr(model, "models") else options)


def wrap(model: Any, dim: int, name: str = "") -> Any:
    name = name or label(model)

    def distances(X: Points, Z: Points) -> Any:
        return distance.cdist(model.isometrize(X.T).T, model.isometrize(Z.T).T)

    def matrix(X: Points, Z: Points) -> Any:
        return model.covariance(distances(X, Z))

    def variogram(X: Points, Z: Points) -> Any:
        r = distances(X, Z)
        return model.variogram(r) * (r > 0)  # the nugget belongs to r > 0 alone

    return Kernel(
        name,
        "GSTools",
        matrix,
        _COVARIANCE,
        gram=lambda X: matrix(X, X) + model.nugget * np.eye(len(X)),
        diag=lambda X: model.cov_nugget(np.zeros(len(X))),
        varying=lambda choose: wrap(_with_symbols(model, choose), dim, name),
        variogram=Kernel(
            name,
            "GSTools",
            variogram,
            _VARIOGRAM,
            varying=lambda choose: wrap(_with_symbols(model, choose), dim, name).variogram,
        ),
    )


def _with_symbols(model: Any, choose: Chooser, prefix: str = "") -> Any:
    """Past the setters, which take only floats. Each bound says whether it is open or closed, as "oc" does."""
    moved = copy.deepcopy(model) if not prefix else model
    for at, part in enumerate(getattr(moved, "models", ())):
        _with_symbols(part, choose, f"models[{at}].")
    for name, (low, high, *ends) in model.arg_bounds.items():
        stored = name if name in vars(moved) else f"_{name}"
        if vars(moved).get(stored) is None or (prefix and name in ("nugget", "anis")):
            continue
        symbols = choose(prefix + name, vars(moved)[stored], low, high, closed=ends != ["oo"])
        if symbols is not None:
            vars(moved)[stored] = symbols[()]
    return moved


ADAPTER = Adapter(wrap, lambda model: Dimensions(model.field_dim), label=label)
