"""Valid kernels in JAX, which computes in float32 unless it is told otherwise."""

from typing import Any

import jax
import jax.numpy as jnp

from benchmarks.zoo.model import Kernel, valid


def gram(pair: Kernel) -> Kernel:
    return jax.jit(jax.vmap(jax.vmap(pair, (None, 0)), (0, None)))  # type: ignore[no-any-return, unused-ignore]


def safe_norm(v: Any) -> Any:
    square = jnp.sum(v * v)
    return jnp.where(square > 1e-8, jnp.sqrt(jnp.where(square > 1e-8, square, 1.0)), 0.0)


def matern(x: Any, y: Any) -> Any:
    square = jnp.sum((x - y) ** 2)
    r = jnp.sqrt(square + 1e-12)
    return 2.0 * (1 + jnp.sqrt(5.0) * r + 5 * square / 3) * jnp.exp(-jnp.sqrt(5.0) * r)


def cosine(x: Any, y: Any) -> Any:
    return x @ y / (jnp.linalg.norm(x) * jnp.linalg.norm(y) + 1e-5)


def nngp(x: Any, y: Any) -> Any:
    product = jnp.maximum((x @ x) * (y @ y), 1e-12)
    root = jnp.sqrt(jnp.maximum(product - (x @ y) ** 2, 1e-12))
    return (root + (jnp.pi - jnp.arctan2(root, x @ y)) * (x @ y)) / (2 * jnp.pi)


def angle(x: Any, y: Any) -> Any:
    return 1 - jnp.arccos(jnp.clip(x @ y / (safe_norm(x) * safe_norm(y) + 1e-8), -1 + 1e-5, 1 - 1e-5)) / jnp.pi


def stein(x: Any, y: Any) -> Any:
    base, square = 1 + jnp.sum((x - y) ** 2), jnp.sum((x - y) ** 2)
    return (x @ y) * base**-0.5 + (x.size - square) * base**-1.5 - 3 * square * base**-2.5


def brownian(x: Any, y: Any) -> Any:
    return safe_norm(x) + safe_norm(y) - jnp.sqrt(jnp.sum((x - y) ** 2) + 1e-8)


IN_JAX = [
    valid("jax_laplace", gram(lambda x, y: jnp.exp(-safe_norm(x - y))), 2, -3, 3, "two selections"),
    valid("jax_matern", gram(matern), 2, -3, 3, "a padded root"),
    valid("jax_cosine", gram(cosine), 3, -1, 1, "an added constant"),
    valid("jax_cosine_linear", gram(lambda x, y: cosine(x, y) + x @ y), 2, -2, 2, "the same, in a sum"),
    valid("jax_nngp", gram(nngp), 3, -1, 1, "two floors"),
    valid("jax_angle", gram(angle), 3, -2, 2, "three guards"),
    valid("jax_stein", gram(stein), 2, -3, 3, "cancellation"),
    valid("jax_brownian", gram(brownian), 2, -1, 1, "a padded root, where the kernel vanishes"),
    valid("jax_floor", gram(lambda x, y: jnp.exp(-jnp.maximum(jnp.abs(x - y).sum(), 1e-3))), 1, 0, 5, "a floor"),
    valid("jax_clipped", gram(lambda x, y: jnp.exp(jnp.clip(-jnp.sum((x - y) ** 2), -10, 10))), 1, -9, 9, "a clip"),
    valid("jax_ceiling", gram(lambda x, y: jnp.exp(jnp.clip(x @ y, -20, 20))), 2, -5, 5, "a ceiling"),
    valid("jax_white", gram(lambda x, y: 1 + x @ y + 0.1 * jnp.allclose(x, y)), 2, 1, 9, "a loose equality"),
]
