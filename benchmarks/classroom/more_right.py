import math

import numpy as np


def sq_dists__centred_expansion(X, Z):
    """Norm expansion about the mean of X."""
    A, B = X - X.mean(0), Z - X.mean(0)
    return np.maximum((A * A).sum(1)[:, None] + (B * B).sum(1) - 2 * A @ B.T, 0)


def sq_dists__augmented_product(X, Z):
    """One product of rows augmented by their norms."""
    A = np.column_stack([X, (X * X).sum(1), np.ones(len(X))])
    return A @ np.column_stack([-2 * Z, np.ones(len(Z)), (Z * Z).sum(1)]).T


def sq_dists__nested_lists(X, Z):
    """Python lists of math.dist squared."""
    return [[math.dist(x, z) ** 2 for z in Z] for x in X]


def sq_dists__stacked_gram(X, Z):
    """A block of the distances within the stacked points."""
    G = np.vstack([X, Z]) @ np.vstack([X, Z]).T
    return (np.diag(G)[:, None] + np.diag(G) - 2 * G)[: len(X), len(X) :]


def sq_dists__condensed_when_same(X, Z):
    """Uses pdist when X is Z."""
    from scipy.spatial.distance import cdist, pdist, squareform

    return squareform(pdist(X, "sqeuclidean")) if X is Z else cdist(X, Z) ** 2


def sq_dists__absolute_expansion(X, Z):
    """The size of the expansion in place of clipping."""
    return np.abs((X**2).sum(1)[:, None] - 2 * X @ Z.T + (Z**2).sum(1))


def sq_dists__long_double(X, Z):
    """Extended precision, returned as such."""
    return ((X.astype(np.longdouble)[:, None] - Z[None]) ** 2).sum(2)


def linear_kernel__polarised(X, Z):
    """The polarisation identity."""
    return (((X[:, None] + Z[None]) ** 2).sum(2) - ((X[:, None] - Z[None]) ** 2).sum(2)) / 4


def linear_kernel__transposed_view(X, Z):
    """A Fortran-ordered result, after printing."""
    print(X.shape)
    return (Z @ X.T).T


def linear_kernel__exact_sums(X, Z):
    """Exactly rounded sums."""
    return np.array([[math.fsum(x * z) for z in Z] for x in X])


def linear_kernel__cached_by_content(X, Z):
    """A cache whose key holds every argument."""
    cache = globals().setdefault("_linear_cache", {})
    key = (X.shape, Z.shape, X.tobytes(), Z.tobytes())
    if key not in cache:
        cache[key] = X @ Z.T
    return cache[key].copy()


def poly_kernel__augmented(X, Z, degree, c):
    """Appends the root of c to each point."""
    A, B = (np.column_stack([P, np.full(len(P), np.sqrt(c))]) for P in (X, Z))
    return np.power(A @ B.T, float(degree))


def poly_kernel__logarithms(X, Z, degree, c):
    """Sign and magnitude apart."""
    base = X @ Z.T + c
    return np.sign(base) ** degree * np.exp(degree * np.log(np.abs(base)))


def poly_kernel__horner(X, Z, degree, c):
    """Horner's rule on the binomial expansion."""
    return np.polyval([math.comb(degree, k) * c**k for k in range(degree + 1)], X @ Z.T)


def rbf_kernel__one_exponent(X, Z, sigma):
    """The expansion of scaled points inside one exponential."""
    A, B = X / sigma, Z / sigma
    return np.exp(A @ B.T - 0.5 * (A * A).sum(1)[:, None] - 0.5 * (B * B).sum(1))


def rbf_kernel__product_over_axes(X, Z, sigma):
    """A product of one-dimensional kernels."""
    return np.exp(-((X[:, None] - Z[None]) ** 2) / (2 * sigma**2)).prod(2)


def rbf_kernel__power_of_e(X, Z, sigma):
    """Raises the constant e to the exponent."""
    return np.e ** (-((X[:, None] - Z[None]) ** 2).sum(2) / 2 / sigma / sigma)


def rbf_kernel__normal_density(X, Z, sigma):
    """A rescaled normal density."""
    from scipy.stats import norm

    return norm.pdf(np.linalg.norm(X[:, None] - Z[None], axis=2), scale=sigma) * sigma * np.sqrt(2 * np.pi)


def rbf_kernel__reciprocal(X, Z, sigma):
    """One over the growing exponential."""
    return 1 / np.exp(((X[:, None] - Z[None]) ** 2).sum(2) / (2 * sigma**2))


def rbf_kernel__rooted_twice(X, Z, sigma):
    """The root of the kernel with twice the rate."""
    return np.exp(-((X[:, None] - Z[None]) ** 2).sum(2) / (4 * sigma**2)) ** 2


def rbf_kernel__exponent_clipped(X, Z, sigma):
    """Clips the exponent where the result underflows anyway."""
    return np.exp(np.clip(-((X[:, None] - Z[None]) ** 2).sum(2) / (2 * sigma**2), -700, 0))


def laplacian_kernel__absolute_expansion(X, Z, sigma):
    """The root of the expansion's size."""
    return np.exp(-np.sqrt(np.abs((X**2).sum(1)[:, None] + (Z**2).sum(1) - 2 * X @ Z.T)) / sigma)


def laplacian_kernel__hypot(X, Z, sigma):
    """Distances by repeated hypot."""
    return np.exp(-np.hypot.reduce(np.abs(X[:, None] - Z[None]) / sigma, axis=2))


def laplacian_kernel__nan_as_zero(X, Z, sigma):
    """Replaces the root of a negative rounding error by zero."""
    return np.exp(-np.nan_to_num(np.sqrt((X**2).sum(1)[:, None] + (Z**2).sum(1) - 2 * X @ Z.T)) / sigma)


def tanh_kernel__one_minus(X, Z, a, c):
    """1 - 2 / (exp(2t) + 1), whose overflow is harmless."""
    return 1 - 2 / (np.exp(2 * ((a * X) @ Z.T + c)) + 1)


def tanh_kernel__clipped_far_out(X, Z, a, c):
    """A ratio of exponentials, clipped where tanh is 1 to rounding."""
    t = np.clip(a * X @ Z.T + c, -20, 20)
    return (np.exp(t) - np.exp(-t)) / (np.exp(t) + np.exp(-t))


def box_kernel__scaled_points(X, Z, r):
    """Distances between points divided by r."""
    from scipy.spatial.distance import cdist

    return np.where(cdist(X / r, Z / r) < 1, 1.0, 0.0)


def box_kernel__heaviside(X, Z, r):
    """A step function that is 0 at the boundary."""
    return np.heaviside(r - np.linalg.norm(X[:, None] - Z[None], axis=2), 0)


def box_kernel__small_integers(X, Z, r):
    """The unclipped expansion, as uint8."""
    return ((X**2).sum(1)[:, None] + (Z**2).sum(1) - 2 * X @ Z.T < r**2).astype(np.uint8)


def poly2_features__no_zero_columns(X, c):
    """Leaves out the columns that vanish at c = 0."""
    products = (X[:, :, None] * X[:, None]).reshape(len(X), -1)
    return np.column_stack([products, np.sqrt(2 * c) * X, np.full(len(X), c)]) if c else products


def poly2_features__rotated(X, c):
    """Sums and differences of each pair of mirrored columns."""
    A = np.column_stack([X, np.full(len(X), np.sqrt(c))])
    F = (A[:, :, None] * A[:, None]).reshape(len(X), -1)
    return np.hstack([F + F[:, ::-1], F - F[:, ::-1]]) / 2


def poly2_features__combinations(X, c):
    """Python lists over combinations with replacement."""
    from itertools import combinations_with_replacement as pairs

    return [[u * v * (1 if i == j else 2**0.5) for (i, u), (j, v) in pairs(enumerate([*x, c**0.5]), 2)] for x in X]


def rbf_taylor_features_1d__poisson_root(x, sigma, n_terms):
    """Signed roots of Poisson weights."""
    from scipy.stats import poisson

    u, k = x[:, None] / sigma, np.arange(n_terms)
    return np.sign(u) ** k * np.sqrt(poisson.pmf(k, u**2))


def rbf_taylor_features_1d__vandermonde(x, sigma, n_terms):
    """A Vandermonde matrix over gamma values."""
    from scipy.special import gamma

    u = x / sigma
    return (
        np.exp(-(u**2) / 2)[:, None] * np.vander(u, n_terms, increasing=True) / np.sqrt(gamma(np.arange(n_terms) + 1))
    )


def rbf_taylor_features_1d__separate_powers(x, sigma, n_terms):
    """Powers of x and of sigma taken apart."""
    columns = [x**k / (sigma**k * math.sqrt(math.factorial(k))) for k in range(n_terms)]
    return np.exp(-(x**2) / (2 * sigma**2))[:, None] * np.array(columns).T


def rbf_taylor_features_1d__cumulative_product(x, sigma, n_terms):
    """A running product of u over the root of k."""
    u = x[:, None] / sigma
    return np.cumprod(np.hstack([np.ones_like(u), u / np.sqrt(np.arange(1, n_terms))]), axis=1) * np.exp(-u * u / 2)


def gram_min_eig__complex_minimum(K):
    """The general routine's minimum, which may be complex by rounding."""
    return min(np.linalg.eig(0.5 * (K + K.T))[0])


def gram_min_eig__negated(K):
    """Minus the largest eigenvalue of the negated sum, halved."""
    return -np.linalg.eigvalsh(-K - K.T).max() / 2


def gram_min_eig__schur(K):
    """The least diagonal entry of the Schur form."""
    from scipy.linalg import schur

    return float(np.diag(schur((K + K.T) / 2)[0]).min())


def kernel_lms__matrix_power(K, y, lr, n_steps):
    """A power of the augmented step matrix."""
    n = len(y)
    step = np.block([[np.eye(n) - lr * K, lr * y[:, None]], [np.zeros((1, n)), np.ones((1, 1))]])
    return np.linalg.matrix_power(step, n_steps)[:n, n]


def kernel_lms__running_residual(K, y, lr, n_steps):
    """Updates a copy of the residual beside beta."""
    beta, residual = np.zeros(len(y)), y.copy()
    for _ in range(n_steps):
        beta, residual = beta + lr * residual, residual - lr * (K @ residual)
    return beta


def kernel_lms__stops_at_fixed_point(K, y, lr, n_steps):
    """Stops once a step changes no bit."""
    beta = np.zeros_like(y)
    for _ in range(n_steps):
        following = beta + lr * y - lr * K.dot(beta)
        if np.array_equal(following, beta):
            break
        beta = following
    return beta


def kernel_lms__closed_form(K, y, lr, n_steps):
    """The geometric series by expm1 and log1p where it would cancel."""
    w, V = np.linalg.eigh(K)
    t = lr * w
    safe = np.where(np.abs(t) < 1e-200, 1, t)
    gain = np.where(t < 0.5, -np.expm1(n_steps * np.log1p(-np.minimum(t, 0.5))), 1 - (1 - t) ** n_steps) / safe
    return V @ (lr * np.where(np.abs(t) < 1e-200, n_steps, gain) * (V.T @ y))


def fit_kernel_ridge__pseudo_inverse(K, y, lam):
    """The pseudo-inverse of the shifted matrix."""
    return np.linalg.pinv(K + lam * np.eye(len(K))) @ y


def fit_kernel_ridge__qr(K, y, lam):
    """A QR factorisation."""
    Q, R = np.linalg.qr(K + lam * np.identity(len(y)))
    return np.linalg.solve(R, Q.T @ y)


def fit_kernel_ridge__singular_values(K, y, lam):
    """Divides by the shifted singular values of K."""
    U, s, _ = np.linalg.svd(K)
    return U @ (U.T @ y / (s + lam))


def fit_kernel_ridge__scaled_by_lambda(K, y, lam):
    """Solves with K over lambda."""
    return np.linalg.solve(K / lam + np.eye(len(K)), y / lam)


def fit_kernel_ridge__woodbury(K, y, lam):
    """The Woodbury identity on a factor of K."""
    w, V = np.linalg.eigh(K)
    F = V * np.sqrt(np.maximum(w, 0))
    return (y - F @ np.linalg.solve(F.T @ F + lam * np.eye(len(K)), F.T @ y)) / lam


def fit_kernel_ridge__symmetric_solver(K, y, lam):
    """SciPy's solver for symmetric matrices, on a copy."""
    from scipy.linalg import solve

    A = K.copy()
    A[np.diag_indices_from(A)] += lam
    return solve(A, y, assume_a="sym", overwrite_a=True)


def effective_dof__singular_values(K, lam):
    """Sums over the singular values."""
    s = np.linalg.svd(K, compute_uv=False)
    return float(np.sum(s / (s + lam)))


def effective_dof__general_eigenvalues(K, lam):
    """The general eigenvalue routine's real parts."""
    w = np.linalg.eigvals(K).real
    return np.sum(1 - lam / (w + lam))


def effective_dof__cholesky(K, lam):
    """From the inverse of the Cholesky factor."""
    L = np.linalg.inv(np.linalg.cholesky(K + lam * np.eye(len(K))))
    return np.trace(L @ K @ L.T)


def effective_dof__entrywise_sum(K, lam):
    """The sum of K times the pseudo-inverse, entry by entry."""
    return (K * np.linalg.pinv(K + lam * np.eye(len(K)))).sum()


def pca_fit__general_eig_then_qr(X, n_components):
    """The general eigenvalue routine, made orthonormal."""
    w, V = np.linalg.eig(X.T @ X)
    order = np.argsort(-w.real)[:n_components]
    return np.linalg.qr(V[:, order].real + V[:, order].imag)[0]


def pca_fit__rotated(X, n_components):
    """The leading directions, mixed by a random rotation."""
    turn = np.linalg.qr(np.random.default_rng().normal(size=(n_components, n_components)))[0]
    return np.linalg.svd(X)[2][:n_components].T @ turn


def pca_fit__subset(X, n_components):
    """Only the top eigenvectors, from SciPy."""
    from scipy.linalg import eigh

    d = X.shape[1]
    return eigh(X.T @ X, subset_by_index=[d - n_components, d - 1])[1]


def pca_fit__through_gram(X, n_components):
    """Eigenvectors of X X^T carried over and made orthonormal."""
    return np.linalg.qr(X.T @ np.linalg.eigh(X @ X.T)[1][:, ::-1][:, :n_components])[0]


def pca_fit__qr_first(X, n_components):
    """The SVD of the triangular factor."""
    return np.linalg.svd(np.linalg.qr(X, mode="r"))[2].T[:, :n_components]


def pca_encode__least_squares(X, D):
    """The least-squares codes."""
    return np.linalg.lstsq(D, X.T, rcond=None)[0].T


def pca_encode__normal_equations(X, D):
    """The normal equations."""
    return X @ D @ np.linalg.inv(D.T @ D)


def pca_decode__pseudo_inverse(C, D):
    """Through the pseudo-inverse of D."""
    return C @ np.linalg.pinv(D)
