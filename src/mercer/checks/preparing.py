"""From the user's options to a domain, and from their kernel to one that gives real matrices on its points."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mercer.checks.numbered import on_numbers
from mercer.checks.points import Space, spread
from mercer.checks.settings import Settings
from mercer.checks.white_noise import without_noise
from mercer.counterexamples.adapters import Kernel, adapt, fixed_dim, least_dim
from mercer.errors import InputError
from mercer.runtime.limits import Limit
from mercer.subject.domains.choosing import domains_for
from mercer.subject.domains.items import Items
from mercer.subject.libraries.calling_styles import array_from
from mercer.subject.libraries.model import as_real, has_imaginary_part, is_complex

DEFAULT_DIM = 2
_TRIAL_POINTS = 9  # as many as it takes to tell a function's style


def space_for(kernel: object, settings: Settings, parameters: Mapping[str, Any]) -> Space:
    """Where nothing else fixes the dimension, it is the kernel's own, or else 2; a sphere's is 3."""
    dim = settings.dim
    if (
        dim is None
        and settings.data is None
        and settings.items is None
        and not (np.ndim(settings.low) or np.ndim(settings.high))
    ):
        usual = DEFAULT_DIM + (settings.sphere is not None)
        dim = fixed_dim(kernel, parameters) or max(usual, least_dim(kernel, parameters))
    places = {name: getattr(settings, name) for name in ("sphere", "data", "columns", "items", "open_ends")}
    (domain,) = domains_for(dim, settings.low, settings.high, **places)
    return Space.of(domain, settings.seed)


def kernel_on(
    space: Space,
    kernel: object,
    settings: Settings,
    parameters: Mapping[str, Any],
    limit: Limit,
    like: Kernel | None = None,
    adds_noise: bool = False,
) -> Kernel:
    """`like` is a kernel that this one is compared with, and whose outputs it must share."""
    X = spread(space, _TRIAL_POINTS)
    was_complex = like is not None and is_complex(like)
    outputs = settings.outputs if like is None else like.outputs // (1 + was_complex)
    adapted = adapt(
        kernel, space.decoded(X), style=settings.style, parameters=parameters, outputs=outputs, kind=settings.kind
    )
    if adds_noise:
        adapted = _with_noise_in_gram_alone(adapted)

    def on_points(kernel: Kernel) -> Kernel:
        return on_numbers(kernel, space.domain, limit.renew) if isinstance(space.domain, Items) else kernel

    real = on_points(adapted)
    if not (was_complex or (like is None and _has_imaginary_part(real, X))):
        return real
    for name in ("features", "gradient", "input_gradient"):
        if getattr(settings, name) is not None:
            raise InputError(f"{adapted.name} returns complex numbers, and the option {name} needs a real kernel")
    return on_points(as_real(adapted))


def _with_noise_in_gram_alone(kernel: Kernel) -> Kernel:
    gram = kernel.gram or (lambda X: kernel.matrix(X, X))
    return replace(kernel, matrix=without_noise(kernel.matrix, kernel.outputs), gram=gram)


def _has_imaginary_part(kernel: Kernel, X: Any) -> bool:
    return (K := array_from(kernel.matrix, X, X)) is not None and has_imaginary_part(K)
