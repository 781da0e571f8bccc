"""A made-up submission with everything right."""

import numpy as np


def sq_dists(X, Z):
    return ((X[:, None] - Z[None]) ** 2).sum(axis=2)


def linear_kernel(X, Z):
    return X @ Z.T


def poly_kernel(X, Z, degree, c):
    return (X @ Z.T + c) ** degree


def rbf_kernel(X, Z, sigma):
    return np.exp(-sq_dists(X, Z) / (2 * sigma**2))


def laplacian_kernel(X, Z, sigma):
    return np.exp(-np.sqrt(sq_dists(X, Z)) / sigma)


def tanh_kernel(X, Z, a, c):
    return np.tanh(a * (X @ Z.T) + c)


def box_kernel(X, Z, r):
    return sq_dists(X, Z) < r**2


def poly2_features(X, c=1.0):
    A = np.column_stack([X, np.full(len(X), np.sqrt(c))])
    return np.einsum("ni,nj->nij", A, A).reshape(len(X), -1)


def rbf_taylor_features_1d(x, sigma, n_terms):
    u = x / sigma
    columns = [np.exp(-u * u / 2)]
    for k in range(1, n_terms):
        columns.append(columns[-1] * u / np.sqrt(k))
    return np.column_stack(columns)


def gram_min_eig(K):
    return np.linalg.eigvalsh((K + K.T) / 2)[0]


def kernel_lms(K, y, lr, n_steps):
    beta = np.zeros(len(y))
    for _ in range(n_steps):
        beta += lr * (y - K @ beta)
    return beta


def fit_kernel_ridge(K, y, lam):
    return np.linalg.solve(K + lam * np.eye(len(K)), y)


def effective_dof(K, lam):
    values = np.linalg.eigvalsh(K)
    return np.sum(values / (values + lam))


def pca_fit(X, n_components):
    return np.linalg.svd(X)[2][:n_components].T


def pca_encode(X, D):
    return X @ D


def pca_decode(C, D):
    return C @ D.T
