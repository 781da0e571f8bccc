"""A complex kernel as a real one with twice the outputs."""

from typing import Any

import numpy as np

from mercer.subject.libraries.model import Kernel

_IMAGINARY = 1e-12  # of the largest entry: what rounding may leave of the imaginary part of a real result


def has_imaginary_part(matrix: Any) -> bool:
    return bool(matrix.dtype.kind == "c" and np.abs(matrix.imag).max() > _IMAGINARY * np.abs(matrix).max())


def is_complex_hermitian(matrix: Any) -> bool:
    if matrix.ndim != 2 or len(matrix) != len(matrix.T) or not has_imaginary_part(matrix):
        return False
    return bool(np.abs(matrix - matrix.conj().T).max() <= np.finfo(matrix.dtype).eps ** 0.5 * np.abs(matrix).max())


def is_complex(kernel: Kernel) -> bool:
    """Did `as_real` make it?"""
    return kernel.style.startswith("complex")


def as_real(kernel: Kernel) -> Kernel:
    """Each entry a + ib as the block [[a, −b], [b, a]]. That is symmetric and semidefinite exactly when K is."""

    def real(function: Any) -> Any:
        def blocks(*sets: Any) -> Any:
            K = np.asarray(function(*sets))
            if K.ndim != 2:
                return K.real.repeat(2)
            whole = np.empty((2 * len(K), 2 * K.shape[1]), K.real.dtype)
            whole[::2, ::2] = whole[1::2, 1::2] = K.real
            whole[1::2, ::2], whole[::2, 1::2] = K.imag, -K.imag
            return whole

        return function and blocks

    names = kernel.output_names or [f"output {output}" for output in range(kernel.outputs)]
    return Kernel(
        kernel.name,
        f"complex {kernel.style}",
        real(kernel.matrix),
        f"(lambda K: np.kron(K.real, np.eye(2)) + np.kron(K.imag, [[0, -1], [1, 0]]))(np.asarray({kernel.source}))",
        gram=real(kernel.gram),
        diag=real(kernel.diag),
        pair=kernel.pair,
        outputs=2 * kernel.outputs,
        output_names=tuple(
            f"{part} part" + f" of {name}" * (kernel.outputs > 1) for name in names for part in ("real", "imaginary")
        ),
    )
