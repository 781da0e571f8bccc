"""GSTools' covariance models, which are functions of a distance. The nugget is white noise, as in its kriging."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from mercer.subject.libraries.mathematics import of_gstools
from mercer.subject.libraries.mathematics.text import formula_of
from mercer.subject.libraries.model import Adapter, Dimensions, Kernel, Points, labelled

_DISTANCES = "np.linalg.norm(model.isometrize(X.T)[:, :, None] - model.isometrize(Z.T)[:, None], axis=0)"
_COVARIANCE = f"(lambda model: model.covariance({_DISTANCES}))(kernel)"
_VARIOGRAM = f"(lambda model: model.variogram(r := {_DISTANCES}) * (r > 0))(kernel)"


def label(model: Any) -> str:
    options = (f"{name}={getattr(model, name):g}" for name in model.opt_arg)
    return labelled(model, map(label, model.models) if hasattr(model, "models") else options)


def wrap(model: Any, dim: int) -> Kernel:
    def distances(X: Points, Z: Points) -> Any:
        return cdist(model.isometrize(X.T).T, model.isometrize(Z.T).T)

    def matrix(X: Points, Z: Points) -> Any:
        return model.covariance(distances(X, Z))

    def variogram(X: Points, Z: Points) -> Any:
        r = distances(X, Z)
        return model.variogram(r) * (r > 0)  # the nugget belongs to r > 0 alone

    return Kernel(
        label(model),
        "GSTools",
        matrix,
        _COVARIANCE,
        gram=lambda X: matrix(X, X) + model.nugget * np.eye(len(X)),
        diag=lambda X: model.cov_nugget(np.zeros(len(X))),
        formula=formula_of(of_gstools.text, model, dim),
        variogram=Kernel(
            label(model), "GSTools", variogram, _VARIOGRAM, formula=formula_of(of_gstools.variogram_text, model, dim)
        ),
    )


ADAPTER = Adapter(wrap, lambda model: Dimensions(model.field_dim), label=label)
