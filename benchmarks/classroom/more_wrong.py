import math

import numpy as np


def sq_dists__small_snapped(X, Z):
    """Edge only. Sets squared distances below 1e-12 to zero."""
    D = ((X[:, None] - Z[None]) ** 2).sum(2)
    return np.where(D < 1e-12, 0, D)


def sq_dists__floored(X, Z):
    """Blemish only. Keeps squared distances at 1e-12 or more."""
    return np.maximum(((X[:, None] - Z[None]) ** 2).sum(2), 1e-12)


def sq_dists__close_taken_for_same(X, Z):
    """Edge only. Uses X twice when the sets are close."""
    Z = X if X.shape == Z.shape and np.allclose(X, Z) else Z
    return ((X[:, None] - Z[None]) ** 2).sum(2)


def sq_dists__first_row_decides(X, Z):
    """Edge only. Uses X twice when the shapes and the first rows agree."""
    Z = X if X.shape == Z.shape and (X[0] == Z[0]).all() else Z
    return ((X[:, None] - Z[None]) ** 2).sum(2)


def sq_dists__rounded_to_twelve(X, Z):
    """Blemish only. Rounds to twelve decimals."""
    return np.round(((X[:, None] - Z[None]) ** 2).sum(2), 12)


def sq_dists__single_when_large(X, Z):
    """Blemish only. Uses single precision above 2,000 pairs."""
    kind = np.float32 if len(X) * len(Z) > 2000 else float
    return ((X.astype(kind)[:, None] - Z.astype(kind)[None]) ** 2).sum(2)


def sq_dists__large_rectangles_mirrored(X, Z):
    """A tiled path for large sets mirrors a tile."""
    D = ((X[:, None] - Z[None]) ** 2).sum(2)
    if min(D.shape) > 48:
        D[24:48, :24] = D[:24, 24:48].T
    return D


def sq_dists__unique_rows(X, Z):
    """Edge only. Removes repeated rows of Z."""
    Z = Z[np.sort(np.unique(Z, axis=0, return_index=True)[1])]
    return ((X[:, None] - Z[None]) ** 2).sum(2)


def sq_dists__shifted_and_restored(X, Z):
    """Blemish only. Shifts X in place and back, which changes its last bits."""
    mean = X.mean(0)
    B = Z - mean
    X -= mean
    D = ((X[:, None] - B[None]) ** 2).sum(2)
    X += mean
    return D


def linear_kernel__wide_is_transposed(X, Z):
    """Takes sets with many more columns than rows for transposed ones."""
    return X.T @ Z if X.shape == Z.shape and X.shape[1] > 4 * len(X) else X @ Z.T


def linear_kernel__result_reused(X, Z):
    """Returns one buffer for each shape."""
    out = globals().setdefault("_linear_buffers", {}).setdefault((len(X), len(Z)), np.empty((len(X), len(Z))))
    return np.matmul(X, Z.T, out=out)


def linear_kernel__jitter_when_equal(X, Z):
    """Blemish only. Adds 1e-12 to the diagonal for equal sets."""
    return X @ Z.T + (1e-12 * np.eye(len(X)) if np.array_equal(X, Z) else 0)


def linear_kernel__integers_narrowed(X, Z):
    """Edge only. Multiplies whole-numbered points as int16."""
    whole = (np.round(X) == X).all() and (np.round(Z) == Z).all()
    return X.astype(np.int16) @ Z.astype(np.int16).T if whole else X @ Z.T


def linear_kernel__fails_after_many_calls(X, Z):
    """Keeps every result, and gives up after 40."""
    kept = globals().setdefault("_linear_results", [])
    kept.append(X @ Z.T)
    return kept[min(len(kept), 40) - 1].copy()


def poly_kernel__degree_six_by_squares(X, Z, degree, c):
    """Builds the power from squares, and skips a factor at degree 6."""
    base = X @ Z.T + c
    return base ** (4 if degree == 6 else degree)


def poly_kernel__linear_ignores_c(X, Z, degree, c):
    """Leaves out c at degree 1."""
    return X @ Z.T if degree == 1 else (X @ Z.T + c) ** degree


def poly_kernel__padded_base(X, Z, degree, c):
    """Blemish only. Adds 1e-12 to the base."""
    return (X @ Z.T + c + 1e-12) ** degree


def poly_kernel__c_truncated(X, Z, degree, c):
    """Takes c as an integer."""
    return (X @ Z.T + int(c)) ** degree


def poly_kernel__capped_far_out(X, Z, degree, c):
    """Edge only. Caps the values at 1e30."""
    return np.clip((X @ Z.T + c) ** degree, -1e30, 1e30)


def poly_kernel__zero_c_refused(X, Z, degree, c):
    """Insists on a positive c."""
    assert c > 0
    return (X @ Z.T + c) ** degree


def rbf_kernel__exponent_clipped_early(X, Z, sigma):
    """Edge only. Clips the exponent at -50."""
    return np.exp(np.maximum(-((X[:, None] - Z[None]) ** 2).sum(2) / (2 * sigma**2), -50))


def rbf_kernel__exponent_clipped_at_500(X, Z, sigma):
    """Edge only. Clips the exponent at -500."""
    return np.exp(np.maximum(-((X[:, None] - Z[None]) ** 2).sum(2) / (2 * sigma**2), -500))


def rbf_kernel__tiny_padding(X, Z, sigma):
    """Blemish only. Adds 1e-12 to the denominator."""
    return np.exp(-((X[:, None] - Z[None]) ** 2).sum(2) / (2 * sigma**2 + 1e-12))


def rbf_kernel__short_e(X, Z, sigma):
    """Blemish only. Uses 2.718281828 for e."""
    return 2.718281828 ** (-((X[:, None] - Z[None]) ** 2).sum(2) / (2 * sigma**2))


def rbf_kernel__unit_diagonal_when_square(X, Z, sigma):
    """Sets the diagonal of every square result to 1."""
    K = np.exp(-((X[:, None] - Z[None]) ** 2).sum(2) / (2 * sigma**2))
    if len(X) == len(Z):
        np.fill_diagonal(K, 1)
    return K


def rbf_kernel__sigma_rounded_in_cache(X, Z, sigma):
    """Keys a cache of rates by sigma to two decimals."""
    rate = globals().setdefault("_rbf_rates", {}).setdefault(round(sigma, 2), 0.5 / sigma**2)
    return np.exp(-rate * ((X[:, None] - Z[None]) ** 2).sum(2))


def rbf_kernel__single_precision_rate(X, Z, sigma):
    """Blemish only. Rounds the rate to single precision."""
    return np.exp(-float(np.float32(0.5 / sigma**2)) * ((X[:, None] - Z[None]) ** 2).sum(2))


def rbf_kernel__underflow_raises(X, Z, sigma):
    """Edge only. Turns underflow into an error."""
    with np.errstate(all="raise"):
        return np.exp(-((X[:, None] - Z[None]) ** 2).sum(2) / (2 * sigma**2))


def rbf_kernel__scalar_overflow(X, Z, sigma):
    """Edge only. One over math.exp, which raises for far points."""
    return np.array([[1 / math.exp(((x - z) ** 2).sum() / (2 * sigma**2)) for z in Z] for x in X])


def laplacian_kernel__tiny_epsilon_under_root(X, Z, sigma):
    """Edge only. Adds 1e-16 under the root."""
    return np.exp(-np.sqrt(((X[:, None] - Z[None]) ** 2).sum(2) + 1e-16) / sigma)


def laplacian_kernel__floored_under_root(X, Z, sigma):
    """Blemish only. Keeps the squared distance at 1e-12 or more."""
    return np.exp(-np.sqrt(np.maximum(((X[:, None] - Z[None]) ** 2).sum(2), 1e-12)) / sigma)


def laplacian_kernel__diagonal_alone_mended(X, Z, sigma):
    """Edge only. Mends the expansion's diagonal but not its repeated rows."""
    D = (X**2).sum(1)[:, None] + (Z**2).sum(1) - 2 * X @ Z.T
    if np.array_equal(X, Z):
        np.fill_diagonal(D, 0)
    return np.exp(-np.sqrt(D) / sigma)


def laplacian_kernel__unclipped_from_gram(X, Z, sigma):
    """Edge only. An unclipped root of the stacked points' expansion, exact for equal rows."""
    P = np.vstack([X, Z])
    G = (P[:, None] * P[None]).sum(2)
    return np.exp(-np.sqrt((np.diag(G)[:, None] + np.diag(G) - 2 * G)[: len(X), len(X) :]) / sigma)


def laplacian_kernel__sigma_floored(X, Z, sigma):
    """Edge only. Keeps sigma at 0.02 or more."""
    return np.exp(-np.linalg.norm(X[:, None] - Z[None], axis=2) / max(sigma, 0.02))


def tanh_kernel__clipped_at_fifteen(X, Z, a, c):
    """Edge only. Clips the argument to [-15, 15]."""
    return np.tanh(np.clip(a * X @ Z.T + c, -15, 15))


def tanh_kernel__saturates_at_ten(X, Z, a, c):
    """Edge only. Returns the sign beyond 10."""
    t = a * X @ Z.T + c
    return np.where(np.abs(t) > 10, np.sign(t), np.tanh(t))


def tanh_kernel__zero_c_replaced(X, Z, a, c):
    """Treats c = 0 as c = -1."""
    return np.tanh(a * X @ Z.T + (c or -1))


def tanh_kernel__overflows_one_way(X, Z, a, c):
    """Edge only. A ratio that overflows only for large negative arguments."""
    e = np.exp(-2 * (a * X @ Z.T + c))
    return (1 - e) / (1 + e)


def box_kernel__margin_inside(X, Z, r):
    """Edge only. Excludes pairs within 1e-9 of the boundary."""
    return np.linalg.norm(X[:, None] - Z[None], axis=2) < r - 1e-9


def box_kernel__margin_on_squares(X, Z, r):
    """Edge only. Excludes pairs whose squared distance is within 1e-12 of the limit."""
    return ((X[:, None] - Z[None]) ** 2).sum(2) < r * r - 1e-12


def box_kernel__half_on_boundary(X, Z, r):
    """Edge only. Gives 0.5 on the boundary."""
    return (1 + np.sign(r - np.linalg.norm(X[:, None] - Z[None], axis=2))) / 2


def box_kernel__single_precision(X, Z, r):
    """Edge only. Compares distances in single precision."""
    return np.linalg.norm(X[:, None] - Z[None], axis=2).astype(np.float32) < np.float32(r)


def box_kernel__first_eight_axes(X, Z, r):
    """Ignores the axes after the eighth."""
    return np.linalg.norm(X[:, None, :8] - Z[None, :, :8], axis=2) < r


def box_kernel__last_of_sixteen_axes_dropped(X, Z, r):
    """Ignores a sixteenth axis."""
    return np.linalg.norm(X[:, None, :15] - Z[None, :, :15], axis=2) < r


def box_kernel__taxicab(X, Z, r):
    """Uses the L1 norm."""
    return np.abs(X[:, None] - Z[None]).sum(2) < r


def box_kernel__r_rounded(X, Z, r):
    """Edge only. Rounds r to three decimals."""
    return np.linalg.norm(X[:, None] - Z[None], axis=2) < round(r, 3)


def box_kernel__diagonal_forced(X, Z, r):
    """Sets the diagonal of every square result to 1."""
    K = 1.0 * (np.linalg.norm(X[:, None] - Z[None], axis=2) < r)
    return np.maximum(K, np.eye(len(X))) if len(X) == len(Z) else K


def poly2_features__factor_of_gram(X, c):
    """A factor of the Gram matrix, which differs from call to call."""
    w, V = np.linalg.eigh((X @ X.T + c) ** 2)
    return V * np.sqrt(np.maximum(w, 0))


def poly2_features__zero_columns_dropped(X, c):
    """Edge only. Drops the columns that are zero in this call."""
    F = np.column_stack([(X[:, :, None] * X[:, None]).reshape(len(X), -1), np.sqrt(2 * c) * X, np.full(len(X), c)])
    return F[:, F.any(0)]


def poly2_features__padded_root(X, c):
    """Blemish only. Adds 1e-12 under the root."""
    return np.column_stack(
        [(X[:, :, None] * X[:, None]).reshape(len(X), -1), np.sqrt(2 * c + 1e-12) * X, np.full(len(X), c)]
    )


def poly2_features__nine_digit_root_two(X, c):
    """Blemish only. Uses 1.414213562 for the root of 2."""
    products = (X[:, :, None] * X[:, None]).reshape(len(X), -1)
    return np.column_stack([products, 1.414213562 * np.sqrt(c) * X, np.full(len(X), c)])


def rbf_taylor_features_1d__stirling_late(x, sigma, n_terms):
    """Edge only. Uses Stirling's formula beyond 50!."""
    k = np.arange(n_terms)
    factorials = [
        math.factorial(j) if j <= 50 else math.sqrt(2 * math.pi * j) * (j / math.e) ** j for j in range(n_terms)
    ]
    u = x[:, None] / sigma
    return np.exp(-u * u / 2) * u**k / np.sqrt(np.array(factorials, dtype=float))


def rbf_taylor_features_1d__padded_logarithm(x, sigma, n_terms):
    """Blemish only. Adds 1e-12 inside the logarithm."""
    u, k = x[:, None] / sigma, np.arange(n_terms)
    roots = np.array([math.lgamma(j + 1) / 2 for j in k])
    return np.sign(u) ** k * np.exp(k * np.log(np.abs(u) + 1e-12) - u * u / 2 - roots)


def rbf_taylor_features_1d__small_terms_dropped(x, sigma, n_terms):
    """Blemish only. Sets terms below 1e-16 to zero."""
    u = x[:, None] / sigma
    F = np.exp(-u * u / 2) * np.cumprod(np.hstack([np.ones_like(u), u / np.sqrt(np.arange(1, n_terms))]), axis=1)
    return np.where(np.abs(F) < 1e-16, 0, F)


def rbf_taylor_features_1d__squares_overflow(x, sigma, n_terms):
    """Edge only. Squares the powers before the root."""
    u, k = x[:, None] / sigma, np.arange(n_terms)
    factorials = np.array([float(math.factorial(j)) for j in k])
    return np.sign(u) ** k * np.sqrt(np.exp(-u * u) * u ** (2 * k) / factorials)


def rbf_taylor_features_1d__sorted_points(x, sigma, n_terms):
    """Sorts the points."""
    u = np.sort(x)[:, None] / sigma
    return np.exp(-u * u / 2) * np.cumprod(np.hstack([np.ones_like(u), u / np.sqrt(np.arange(1, n_terms))]), axis=1)


def gram_min_eig__symmetric_when_close(K):
    """Edge only. Skips symmetrising when K is close to symmetric."""
    return np.linalg.eigvalsh(K if np.allclose(K, K.T) else (K + K.T) / 2)[0]


def gram_min_eig__symmetric_within_1e12(K):
    """Edge only. Skips symmetrising when K is symmetric to 1e-12."""
    return np.linalg.eigvalsh(K if np.abs(K - K.T).max() < 1e-12 else (K + K.T) / 2)[0]


def gram_min_eig__relative_snap(K):
    """Edge only. Reports a negative eigenvalue within 1e-10 of the largest as zero."""
    w = np.linalg.eigvalsh((K + K.T) / 2)
    return 0.0 if -1e-10 * np.abs(w).max() < w[0] < 0 else w[0]


def gram_min_eig__array_of_one(K):
    """Blemish only. Returns an array of one entry."""
    return np.linalg.eigvalsh((K + K.T) / 2)[:1]


def kernel_lms__stops_at_1e10(K, y, lr, n_steps):
    """Edge only. Stops once the residual is below 1e-10."""
    beta = np.zeros(len(y))
    for _ in range(n_steps):
        if np.linalg.norm(y - K @ beta) < 1e-10:
            break
        beta += lr * (y - K @ beta)
    return beta


def kernel_lms__steps_capped(K, y, lr, n_steps):
    """Edge only. Takes at most 499 steps."""
    beta = np.zeros(len(y))
    for _ in range(min(n_steps, 499)):
        beta += lr * (y - K @ beta)
    return beta


def kernel_lms__rate_capped(K, y, lr, n_steps):
    """Edge only. Lowers the rate to 1.8 over the top eigenvalue."""
    lr, beta = min(lr, 1.8 / max(np.linalg.norm(K, 2), 1e-300)), np.zeros(len(y))
    for _ in range(n_steps):
        beta += lr * (y - K @ beta)
    return beta


def kernel_lms__clipped(K, y, lr, n_steps):
    """Edge only. Clips beta to a million."""
    beta = np.zeros(len(y))
    for _ in range(n_steps):
        beta = np.clip(beta + lr * (y - K @ beta), -1e6, 1e6)
    return beta


def kernel_lms__solves_when_long(K, y, lr, n_steps):
    """Edge only. Solves the system in place of many steps, where it can."""
    if n_steps > 200 and np.linalg.matrix_rank(K) == len(K):
        return np.linalg.solve(K, y)
    beta = np.zeros(len(y))
    for _ in range(n_steps):
        beta += lr * (y - K @ beta)
    return beta


def kernel_lms__relative_stop(K, y, lr, n_steps):
    """Blemish only. Stops once the residual is 1e-8 of y."""
    beta = np.zeros(len(y))
    for _ in range(n_steps):
        if np.linalg.norm(y - K @ beta) <= 1e-8 * np.linalg.norm(y):
            break
        beta += lr * (y - K @ beta)
    return beta


def fit_kernel_ridge__tiny_jitter(K, y, lam):
    """Blemish only. Adds 1e-12 to lambda."""
    return np.linalg.solve(K + (lam + 1e-12) * np.eye(len(K)), y)


def fit_kernel_ridge__relative_jitter(K, y, lam):
    """Blemish only. Adds 1e-10 of the mean diagonal entry to lambda."""
    return np.linalg.solve(K + (lam + 1e-10 * K.diagonal().mean()) * np.eye(len(K)), y)


def fit_kernel_ridge__truncated_inverse(K, y, lam):
    """Edge only. A pseudo-inverse that drops directions below 1e-10 of the largest."""
    return np.linalg.pinv(K + lam * np.eye(len(K)), 1e-10) @ y


def fit_kernel_ridge__truncated_early(K, y, lam):
    """Edge only. A pseudo-inverse that drops directions below 1e-6 of the largest."""
    return np.linalg.pinv(K + lam * np.eye(len(K)), 1e-6) @ y


def fit_kernel_ridge__conjugate_gradients(K, y, lam):
    """Blemish only. Conjugate gradients at the default tolerance."""
    from scipy.sparse.linalg import cg

    return cg(K + lam * np.eye(len(K)), y, atol=0)[0]


def fit_kernel_ridge__determinant_guard(K, y, lam):
    """Edge only. Returns zeros when the determinant is small."""
    A = K + lam * np.eye(len(K))
    return np.linalg.solve(A, y) if np.linalg.det(A) > 1e-200 else np.zeros(len(y))


def fit_kernel_ridge__added_and_subtracted(K, y, lam):
    """Blemish only. Adds lambda to K in place and subtracts it again."""
    K[np.diag_indices_from(K)] += lam
    alpha = np.linalg.solve(K, y)
    K[np.diag_indices_from(K)] -= lam
    return alpha


def fit_kernel_ridge__general_eigenvectors(K, y, lam):
    """Edge only. Takes the general routine's eigenvectors for orthonormal."""
    w, V = np.linalg.eig(K)
    return (V @ (V.T @ y / (w + lam))).real


def fit_kernel_ridge__column(K, y, lam):
    """Blemish only. Returns a column."""
    return np.linalg.solve(K + lam * np.eye(len(K)), y[:, None])


def effective_dof__tiny_eigenvalues_dropped(K, lam):
    """Edge only. Ignores eigenvalues below 1e-12."""
    w = np.linalg.eigvalsh(K)
    return (w[w > 1e-12] / (w[w > 1e-12] + lam)).sum()


def effective_dof__relative_cut(K, lam):
    """Edge only. Ignores eigenvalues below 1e-10 of the largest."""
    w = np.linalg.eigvalsh(K)
    w = w[w > 1e-10 * w[-1]]
    return (w / (w + lam)).sum()


def effective_dof__distinct_eigenvalues(K, lam):
    """Edge only. Counts a repeated eigenvalue once."""
    w = np.unique(np.linalg.eigvalsh(K))
    return (w / (w + lam)).sum()


def effective_dof__top_fifty(K, lam):
    """Uses the fifty largest eigenvalues."""
    w = np.linalg.eigvalsh(K)[-50:]
    return (w / (w + lam)).sum()


def effective_dof__rounded(K, lam):
    """Blemish only. Rounds to ten decimals."""
    return round(float(np.trace(np.linalg.solve(K + lam * np.eye(len(K)), K))), 10)


def pca_fit__general_eig(X, n_components):
    """Edge only. The general routine's eigenvectors, which are not orthogonal at ties."""
    w, V = np.linalg.eig(X.T @ X)
    return V[:, np.argsort(-w.real)[:n_components]].real


def pca_fit__many_power_steps(X, n_components):
    """Edge only. Stops orthogonal iteration after 1,000 steps."""
    Q, S = np.random.default_rng(0).normal(size=(X.shape[1], n_components)), X.T @ X
    for _ in range(1000):
        Q = np.linalg.qr(S @ Q)[0]
    return Q


def pca_fit__sign_by_first_entry(X, n_components):
    """Edge only. Multiplies by the sign of the first entry, which may be zero."""
    D = np.linalg.svd(X)[2][:n_components].T
    return D * np.sign(D[0])


def pca_fit__capped_at_rank(X, n_components):
    """Edge only. Returns no more columns than the rank."""
    return np.linalg.svd(X)[2][: min(n_components, max(np.linalg.matrix_rank(X), 1))].T


def pca_fit__padded_scatter(X, n_components):
    """Edge only. Adds 1e-8 to the diagonal of the scatter matrix, which drowns small data."""
    return np.linalg.eigh(X.T @ X + 1e-8 * np.eye(X.shape[1]))[1][:, -n_components:]


def pca_fit__single_precision(X, n_components):
    """Blemish only. Works in single precision."""
    return np.linalg.svd(X.astype(np.float32))[2][:n_components].T


def pca_fit__rows_normalised(X, n_components):
    """Scales the rows to unit length first."""
    return np.linalg.svd(X / np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-300))[2][:n_components].T


def pca_fit__randomised(X, n_components):
    """A random sketch with ten spare directions."""
    Q = np.linalg.qr(X @ np.random.default_rng(0).normal(size=(X.shape[1], n_components + 10)))[0]
    return np.linalg.svd(Q.T @ X)[2][:n_components].T


def pca_fit__rounded(X, n_components):
    """Blemish only. Rounds D to eight decimals."""
    return np.round(np.linalg.svd(X)[2][:n_components].T, 8)


def pca_encode__padded_norms(X, D):
    """Blemish only. Divides by the column norms plus 1e-12."""
    return X @ (D / (np.linalg.norm(D, axis=0) + 1e-12))


def pca_encode__signs_fixed(X, D):
    """Flips columns of D to a positive largest entry."""
    return X @ (D * np.sign(D[np.abs(D).argmax(0), np.arange(D.shape[1])]))


def pca_encode__square_is_identity(X, D):
    """Returns X when D is square."""
    return X.copy() if D.shape[0] == D.shape[1] else X @ D


def pca_decode__small_snapped(C, D):
    """Edge only. Sets entries below 1e-12 to zero."""
    R = C @ D.T
    return np.where(np.abs(R) < 1e-12, 0, R)


def pca_decode__clipped_to_box(C, D):
    """Edge only. Clips the result to the range of the coordinates."""
    return np.clip(C @ D.T, -100, 100)


def gram_min_eig__cached_by_trace(K, _seen={}):
    """Keys a cache by the matrix's size and trace."""
    key = (len(K), float(np.trace(K)))
    if key not in _seen:
        _seen[key] = np.linalg.eigvalsh((K + K.T) / 2)[0]
    return _seen[key]


def effective_dof__cached_by_trace(K, lam, _last=[None, None]):
    """Keeps the last eigenvalues while the size and the trace stay the same."""
    key = (len(K), float(np.trace(K)))
    if key != _last[0]:
        _last[:] = key, np.linalg.eigvalsh(K)
    return (_last[1] / (_last[1] + lam)).sum()


def pca_fit__cached_by_sum(X, n_components, _seen={}):
    """Keys a cache by the shape, the first row and the column sums."""
    key = (X.shape, X[0].tobytes(), X.sum(0).tobytes())
    if key not in _seen:
        _seen[key] = np.linalg.svd(X)[2].T
    return _seen[key][:, :n_components].copy()
