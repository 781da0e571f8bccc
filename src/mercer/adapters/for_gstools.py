"""GSTools' covariance models, which are functions of a distance. The nugget is white noise, as in its kriging."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from mercer.adapters.mathematics import of_gstools
from mercer.adapters.mathematics.text import formula_of
from mercer.adapters.model import Adapter, Dimensions, Kernel, Points, labelled

_SOURCE = (
    "(lambda model: model.covariance(np.linalg.norm("
    "model.isometrize(X.T)[:, :, None] - model.isometrize(Z.T)[:, None], axis=0)))(kernel)"
)


def label(model: Any) -> str:
    options = (f"{name}={getattr(model, name):g}" for name in model.opt_arg)
    return labelled(model, map(label, model.models) if hasattr(model, "models") else options)


def wrap(model: Any, dim: int) -> Kernel:
    def matrix(X: Points, Z: Points) -> Any:
        return model.covariance(cdist(model.isometrize(X.T).T, model.isometrize(Z.T).T))

    return Kernel(
        label(model),
        "GSTools",
        matrix,
        _SOURCE,
        gram=lambda X: matrix(X, X) + model.nugget * np.eye(len(X)),
        diag=lambda X: model.cov_nugget(np.zeros(len(X))),
        formula=formula_of(of_gstools.text, model, dim),
    )


ADAPTER = Adapter(wrap, lambda model: Dimensions(model.field_dim), label=label)
