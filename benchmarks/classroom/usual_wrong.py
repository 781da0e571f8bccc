import math

import numpy as np


def sq_dists__arguments_squeezed(X, Z):
    """Edge only. Builds the result from cdist on squeezed sets."""
    from scipy.spatial.distance import cdist

    return cdist(np.squeeze(X), np.squeeze(Z), "sqeuclidean")


def sq_dists__root_then_square(X, Z):
    """Edge only. Squares an unclipped root of the expansion."""
    return np.sqrt((X**2).sum(1)[:, None] + (Z**2).sum(1) - 2 * X @ Z.T) ** 2


def sq_dists__cosine_rule(X, Z):
    """Edge only. Goes through the cosine, which a zero row lacks."""
    a, b = np.linalg.norm(X, axis=1)[:, None], np.linalg.norm(Z, axis=1)[None]
    return a**2 + b**2 - 2 * a * b * (X @ Z.T / (a * b))


def sq_dists__gram_path_unsquared(X, Z):
    """Forgets the square on its special path for one set."""
    from scipy.spatial.distance import cdist, pdist, squareform

    return squareform(pdist(X)) if X is Z else cdist(X, Z, "sqeuclidean")


def sq_dists__norms_swapped(X, Z):
    """Adds the norms along the wrong axes, which only square results survive."""
    return (X**2).sum(1)[None] + (Z**2).sum(1)[:, None] - 2 * X @ Z.T


def poly_kernel__through_logarithm(X, Z, degree, c):
    """Takes the power through a logarithm, which a negative base lacks."""
    return np.exp(degree * np.log(X @ Z.T + c))


def poly_kernel__default_if_falsy(X, Z, degree, c):
    """Takes c = 0 for an absent argument."""
    return (X @ Z.T + (c or 1.0)) ** degree


def rbf_kernel__normalised_exponentials(X, Z, sigma):
    """Edge only. Normalises exp(x.z), which overflows far out."""
    X, Z = X / sigma, Z / sigma
    return np.exp(X @ Z.T) / np.sqrt(np.outer(np.exp((X * X).sum(1)), np.exp((Z * Z).sum(1))))


def rbf_kernel__precedence(X, Z, sigma):
    """Multiplies by sigma squared, for want of brackets."""
    return np.exp(-((X[:, None] - Z[None]) ** 2).sum(2) / 2 * sigma**2)


def rbf_kernel__two_sigma_all_squared(X, Z, sigma):
    """Divides by (2 sigma)^2."""
    return np.exp(-((X[:, None] - Z[None]) ** 2).sum(2) / (2 * sigma) ** 2)


def laplacian_kernel__scaled_then_unclipped(X, Z, sigma):
    """Edge only. Scales first, then takes an unclipped root."""
    X, Z = X / sigma, Z / sigma
    return np.exp(-np.sqrt((X**2).sum(1)[:, None] + (Z**2).sum(1) - 2 * X @ Z.T))


def laplacian_kernel__scalar_root_raises(X, Z, sigma):
    """Edge only. math.sqrt raises on an expansion that rounds below zero."""
    return [[math.exp(-math.sqrt(sum(x**2) + sum(z**2) - 2 * x @ z) / sigma) for z in Z] for x in X]


def laplacian_kernel__frobenius(X, Z, sigma):
    """Takes one norm for all of Z."""
    return np.array([np.full(len(Z), np.exp(-np.linalg.norm(x - Z) / sigma)) for x in X])


def tanh_kernel__sinh_over_cosh(X, Z, a, c):
    """Edge only. Infinity over infinity far out."""
    t = a * X @ Z.T + c
    return np.sinh(t) / np.cosh(t)


def box_kernel__heaviside_one(X, Z, r):
    """Edge only. Includes the boundary."""
    return np.heaviside(r - np.linalg.norm(X[:, None] - Z[None], axis=2), 1)


def box_kernel__diameter(X, Z, r):
    """Takes r for the diameter."""
    return np.linalg.norm(X[:, None] - Z[None], axis=2) < r / 2


def box_kernel__radius_padded(X, Z, r):
    """Compares the squared distance with r squared plus r / 4."""
    return ((X[:, None] - Z[None]) ** 2).sum(2) < r * r + r / 4


def poly2_features__needs_a_pair(X, c):
    """Edge only. Stacks the cross terms, of which one column has none."""
    cross = np.column_stack([2**0.5 * X[:, i] * X[:, j] for i in range(X.shape[1]) for j in range(i)])
    return np.hstack([X**2, cross, (2 * c) ** 0.5 * X, np.full((len(X), 1), c)])


def rbf_taylor_features_1d__root_of_a_big_integer(x, sigma, n_terms):
    """Edge only. np.sqrt refuses a factorial beyond 64 bits."""
    u = x / sigma
    return np.column_stack([np.exp(-(u**2) / 2) * u**k / np.sqrt(math.factorial(k)) for k in range(n_terms)])


def gram_min_eig__first_of_general(K):
    """Takes the general routine's eigenvalues for sorted."""
    return np.linalg.eigvals((K + K.T) / 2)[0].real


def gram_min_eig__inverse_power(K):
    """Inverts the largest eigenvalue of the inverse, right only for definite K."""
    return 1 / np.linalg.eigvalsh(np.linalg.inv((K + K.T) / 2))[-1]


def kernel_lms__last_of_history(K, y, lr, n_steps):
    """Edge only. Returns the last step taken, and there may be none."""
    history, beta = [], np.zeros(len(y))
    for _ in range(n_steps):
        history.append(beta := beta + lr * (y - K @ beta))
    return history[-1]


def kernel_lms__eigenvalue_closed_form(K, y, lr, n_steps):
    """Edge only. A closed form that divides by the eigenvalues."""
    w, V = np.linalg.eigh(K)
    return V @ ((1 - (1 - lr * w) ** n_steps) / w * (V.T @ y))


def fit_kernel_ridge__squeezed_column(K, y, lam):
    """Edge only. Squeezes a column, which leaves a scalar for one point."""
    return np.linalg.solve(K + lam * np.eye(len(K)), y[:, None]).squeeze()


def fit_kernel_ridge__factor_of_k(K, y, lam):
    """Edge only. Factorises K itself, which must then be definite."""
    L = np.linalg.cholesky(K)
    return np.linalg.solve(L @ L.T + lam * np.eye(len(K)), y)


def effective_dof__lambda_squared(K, lam):
    """Adds lambda squared."""
    w = np.linalg.eigvalsh(K)
    return (w / (w + lam**2)).sum()


def pca_fit__sorted_general_eig(X, n_components):
    """Edge only. The general routine, sorted, whose vectors are not orthogonal at ties."""
    w, V = np.linalg.eig(X.T @ X)
    return V[:, np.argsort(-w.real)[:n_components]].real


def pca_fit__unsorted_general_eig(X, n_components):
    """Takes the general routine's vectors for sorted."""
    return np.linalg.eig(X.T @ X)[1][:, :n_components].real


def pca_fit__over_n_less_one(X, n_components):
    """Edge only. Divides by n - 1, which is 0 for one point."""
    return np.linalg.eigh(X.T @ X / (len(X) - 1))[1][:, ::-1][:, :n_components]


def pca_fit__columns_standardised(X, n_components):
    """Scales each column to unit length first."""
    return np.linalg.svd(X / (np.linalg.norm(X, axis=0) + 1e-300))[2][:n_components].T


def pca_encode__squeezed(X, D):
    """Blemish only. Loses an axis for one component or one point."""
    return np.squeeze(X @ D)


def pca_decode__mean_added(C, D):
    """Adds the mean code to every coordinate."""
    return C @ D.T + C.mean()
