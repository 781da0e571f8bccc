"""Thirty homework items in the styles of different courses, each with one example. The answers are model-labelled.

An answer is whole code, or a pair of texts: the solution with the first replaced by the second.
"""

from dataclasses import dataclass

Answer = str | tuple[str, str]

HEADER = "import numpy as np\nimport math\nrng = np.random.default_rng(7)\n"


@dataclass(frozen=True)
class Homework:
    solution: str
    example: str
    right: list[Answer]
    wrong: list[Answer]

    def code(self, answer: Answer) -> str:
        if isinstance(answer, str):
            return HEADER + answer
        assert answer[0] in self.solution, answer
        return HEADER + self.solution.replace(*answer)


HOMEWORKS = {
    "featureNormalize": Homework(
        """
def featureNormalize(X):
    mu = np.mean(X, axis=0)
    X_norm = X - mu
    sigma = np.std(X_norm, axis=0, ddof=1)
    X_norm /= sigma
    return X_norm, mu, sigma
""",
        "featureNormalize(rng.normal(4, 1.2, (50, 2)))",
        [
            "def featureNormalize(X):\n m = X.sum(0) / len(X)\n s = np.sqrt(np.diag(np.cov(X.T)))\n return [(X - m) / s, m, s]"
        ],
        [
            ("ddof=1", "ddof=0"),
            ("np.mean(X, axis=0)", "np.median(X, axis=0)"),
            ("X_norm /= sigma", "X_norm /= sigma**2"),
        ],
    ),
    "covariance of centred data": Homework(
        """
def center(data):
    return data - data.mean(axis=0)
def get_cov(data):
    return data.T.dot(data) / (data.shape[0] - 1)
""",
        "get_cov(center(rng.random((40, 5))))",
        [("data.T.dot(data) / (data.shape[0] - 1)", "np.cov(data, rowvar=False)")],
        [
            ("data.shape[0] - 1", "data.shape[0]"),
            ("data.shape[0] - 1", "data.shape[1] - 1"),
            ("mean(axis=0)", "mean()"),
        ],
    ),
    "sorted eigenpairs": Homework(
        """
def eig(S):
    eigvals, eigvecs = np.linalg.eig(S)
    order = np.argsort(eigvals)[::-1]
    return eigvals[order], eigvecs[:, order]
""",
        "eig(np.array([[3, 2], [2, 3]]))",
        [
            "def eig(S):\n w, V = np.linalg.eigh(S)\n return np.flip(w), np.fliplr(V)",
            "def eig(S):\n U, s, _ = np.linalg.svd(S)\n return s, U",
        ],
        [("eigvecs[:, order]", "eigvecs[order]"), ("[::-1]", ""), ("eigvecs[:, order]", "eigvecs")],
    ),
    "projection matrix": Homework(
        """
def projection_matrix(B):
    return B @ np.linalg.inv(B.T @ B) @ B.T
""",
        "projection_matrix(np.array([[1, 0], [1, 1], [1, 2]]))",
        [
            "def projection_matrix(B):\n Q = np.linalg.qr(B)[0]\n return Q.dot(Q.T)",
            "def projection_matrix(B): return B @ np.linalg.pinv(B)",
        ],
        [(" @ np.linalg.inv(B.T @ B)", ""), ("np.linalg.inv(B.T @ B)", "np.diag(1 / (B * B).sum(0))")],
    ),
    "high-dimensional PCA": Homework(
        """
def PCA_high_dim(X, n_components):
    N = X.shape[0]
    mean = X.mean(axis=0)
    Xn = X - mean
    vals, vecs = np.linalg.eigh(Xn @ Xn.T / N)
    top = np.argsort(-vals)[:n_components]
    B = Xn.T @ vecs[:, top]
    B = B / np.linalg.norm(B, axis=0)
    return Xn @ B @ B.T + mean, mean, vals[top], B
""",
        "PCA_high_dim(rng.normal(size=(5, 12)), 2)",
        [
            "def PCA_high_dim(X, k):\n m = X.mean(0)\n U, s, Vt = np.linalg.svd(X - m, full_matrices=False)\n"
            " return (U[:, :k] * s[:k]) @ Vt[:k] + m, m, s[:k] ** 2 / len(X), Vt[:k].T"
        ],
        [
            ("B.T + mean", "B.T"),
            (".T / N", ".T / (N - 1)"),
            ("    B = B / np.linalg.norm(B, axis=0)\n", ""),
            ("-vals", "vals"),
        ],
    ),
    "variance threshold": Homework(
        """
def pca(X, var=0.95):
    u, s, vh = np.linalg.svd(X)
    kept = np.cumsum(s ** 2) / np.sum(s ** 2)
    r = int(np.argmax(kept >= var)) + 1
    return vh[:r].T
""",
        "X = rng.normal(size=(50, 6)) * [5, 3, 2, 1, 1, 1]\npca(X - np.mean(X, axis=0))",
        [
            "def pca(X, var=0.95):\n w, V = np.linalg.eigh(np.cov(X.T))\n w, V = w[::-1], V[:, ::-1]\n k = 1\n"
            " while w[:k].sum() < var * w.sum(): k += 1\n return V[:, :k]"
        ],
        [("s ** 2", "s"), (") + 1", ")"), (">= var", ">= 0.95")],
    ),
    "kernel centring": Homework(
        """
def center_kernel(K):
    N = K.shape[0]
    one_n = np.ones((N, N)) / N
    return K - one_n.dot(K) - K.dot(one_n) + one_n.dot(K).dot(one_n)
""",
        "A = rng.normal(size=(8, 3))\ncenter_kernel(A @ A.T)",
        ["def center_kernel(K):\n m = K.mean(0)\n return K - m - m[:, None] + m.mean()"],
        [("+ one_n.dot(K).dot", "- one_n.dot(K).dot"), (" - K.dot(one_n)", " - one_n.dot(K)"), (") / N", ")")],
    ),
    "kernel PCA": Homework(
        """
from scipy.spatial.distance import pdist, squareform
from scipy.linalg import eigh
def rbf_kernel_pca(X, gamma, n_components):
    K = np.exp(-gamma * squareform(pdist(X, 'sqeuclidean')))
    H = np.eye(len(K)) - 1 / len(K)
    eigvals, eigvecs = eigh(H @ K @ H)
    return np.column_stack([eigvecs[:, -i] for i in range(1, n_components + 1)])
""",
        "t = np.linspace(0, np.pi, 50)\nrbf_kernel_pca(np.c_[np.cos(t), np.sin(t)] + rng.normal(0, .1, (50, 2)), gamma=15, n_components=2)",
        [
            "def rbf_kernel_pca(X, gamma, n_components):\n q = (X**2).sum(1)\n K = np.exp(-gamma * (q[:, None] + q - 2 * X @ X.T))\n"
            " K = K - K.mean(0) - K.mean(1)[:, None] + K.mean()\n return np.linalg.svd(K)[0][:, :n_components]"
        ],
        [("H @ K @ H", "K"), ("sqeuclidean", "euclidean"), ("[:, -i]", "[:, i - 1]")],
    ),
    "whitening": Homework(
        """
def zca_whiten(x, epsilon=1e-5):
    sigma = x @ x.T / x.shape[1]
    U, S, _ = np.linalg.svd(sigma)
    return U @ np.diag(1 / np.sqrt(S + epsilon)) @ U.T @ x
""",
        "x = rng.normal(size=(4, 100))\nzca_whiten(x - x.mean(axis=1, keepdims=True), 0.1)",
        [
            "def zca_whiten(x, epsilon=1e-5):\n w, V = np.linalg.eigh(np.cov(x, bias=True))\n return (V * (w + epsilon) ** -0.5) @ V.T @ x"
        ],
        [("np.sqrt(S + epsilon)", "(np.sqrt(S) + epsilon)"), ("return U @ ", "return "), ("x.shape[1]", "x.shape[0]")],
    ),
    "explained variance": Homework(
        """
def n_components_for(eigenvalues, threshold):
    total, running = sum(eigenvalues), 0.0
    for i, value in enumerate(eigenvalues, 1):
        running += value
        if running / total >= threshold:
            return i
""",
        "n_components_for([4.2, 2.1, 0.9, 0.3], 0.9)",
        ["def n_components_for(e, t): return 1 + int((np.cumsum(e) < t * np.sum(e)).sum())"],
        [("eigenvalues, 1)", "eigenvalues)"), ("running += value", "running = value"), ("running / total", "running")],
    ),
    "power iteration": Homework(
        """
def power_iteration(A, num_simulations=500):
    b = np.random.rand(A.shape[1])
    for _ in range(num_simulations):
        b = A @ b
        b = b / np.linalg.norm(b)
    return b @ A @ b, b
""",
        "power_iteration(np.array([[2.0, 1.0, 0.5], [1.0, 3.0, 0.2], [0.5, 0.2, 1.0]]))",
        [
            ("np.random.rand(A.shape[1])", "np.random.randn(len(A))"),
            "def power_iteration(A, n=500):\n w, V = np.linalg.eigh(A)\n return w[-1], V[:, -1]",
        ],
        [("np.linalg.norm(b)", "np.abs(b).max()"), ("range(num_simulations)", "range(3)")],
    ),
    "PCA class": Homework(
        """
class PCA(object):
    def __init__(self):
        self.U = self.S = self.V = None
    def fit(self, X):
        self.U, self.S, self.V = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    def transform(self, data, K=2):
        return (data - data.mean(axis=0)) @ self.V[:K].T
""",
        "X = rng.normal(3, 2, size=(30, 6))\np = PCA()\np.fit(X)\np.transform(X, 3)",
        [
            (
                "self.U, self.S, self.V = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)",
                "self.V = np.linalg.eigh(np.cov(X.T))[1].T[::-1]",
            )
        ],
        [("X - X.mean(axis=0)", "X"), ("self.V[:K].T", "self.V[:2].T"), ("(data - data.mean(axis=0))", "data")],
    ),
    "classical scaling": Homework(
        """
def cmdscale(D, dim):
    n = len(D)
    J = np.eye(n) - np.ones((n, n)) / n
    evals, evecs = np.linalg.eigh(-0.5 * J @ D ** 2 @ J)
    idx = np.argsort(evals)[::-1][:dim]
    return evecs[:, idx] * np.sqrt(evals[idx])
""",
        "P = rng.normal(size=(9, 3))\ncmdscale(np.linalg.norm(P[:, None] - P, axis=-1), 2)",
        [
            "def cmdscale(D, dim):\n S = D * D\n U, s, _ = np.linalg.svd((S.mean(0) + S.mean(1)[:, None] - S - S.mean()) / 2)\n return (U * s ** .5)[:, :dim]"
        ],
        [("D ** 2", "D"), ("np.sqrt(evals[idx])", "evals[idx]"), ("-0.5 * J", "-J")],
    ),
    "Matérn kernel": Homework(
        """
def matern(X1, X2, ell=1.0, nu=1.5):
    r = np.sqrt(((X1[:, None, :] - X2[None, :, :]) ** 2).sum(-1)) / ell
    if nu == 0.5:
        return np.exp(-r)
    if nu == 1.5:
        return (1 + math.sqrt(3) * r) * np.exp(-math.sqrt(3) * r)
    if nu == 2.5:
        return (1 + math.sqrt(5) * r + 5 * r ** 2 / 3) * np.exp(-math.sqrt(5) * r)
    raise ValueError(nu)
""",
        "matern(rng.normal(size=(5, 2)), rng.normal(size=(3, 2)), ell=0.7)",
        [
            "from scipy.spatial.distance import cdist\ndef matern(A, B, ell=1.0, nu=1.5):\n s = cdist(A, B) * (2 * nu) ** .5 / ell\n"
            " return {0.5: 1, 1.5: 1 + s, 2.5: 1 + s + s * s / 3}[nu] * np.exp(-s)"
        ],
        [("5 * r ** 2 / 3", "5 * r ** 2"), ("/ ell", "/ ell ** 2"), ("return np.exp(-r)", "return np.exp(-r * r)")],
    ),
    "periodic kernel": Homework(
        """
def periodic(xa, xb, params):
    d = np.abs(xa - xb.T)
    return params['sigma'] ** 2 * np.exp(-2 * np.sin(np.pi * d / params['p']) ** 2 / params['l'] ** 2)
""",
        "x = np.linspace(-3, 3, 25).reshape(-1, 1)\nperiodic(x, x, {'sigma': 1.0, 'p': 2.0, 'l': 1.0})",
        [("np.abs(xa - xb.T)", "np.subtract.outer(xa.ravel(), xb.ravel())")],
        [("params['sigma'] ** 2", "params['sigma']"), ("params['l'] ** 2", "params['l']"), ("xb.T", "xa.T")],
    ),
    "chi-squared kernel": Homework(
        """
def chi2_kernel(h1, h2):
    total = 0.0
    for a, b in zip(h1, h2):
        total += 2 * a * b / (a + b)
    return total
""",
        "chi2_kernel([0.2, 0.5, 0.3], [0.1, 0.3, 0.6])",
        [
            "def chi2_kernel(p, q):\n p, q = np.array(p), np.array(q)\n return 1 - 0.5 * np.sum((p - q) ** 2 / (p + q))",
            "def chi2_kernel(p, q): return sum(2 / (1 / p[i] + 1 / q[i]) for i in range(len(p)))",
        ],
        [("2 * a * b", "a * b"), ("total +=", "total ="), ("2 * a * b / (a + b)", "min(a, b)")],
    ),
    "spectrum kernel": Homework(
        """
from collections import Counter
def spectrum_kernel(s, t, k):
    cs = Counter(s[i:i + k] for i in range(len(s) - k + 1))
    ct = Counter(t[i:i + k] for i in range(len(t) - k + 1))
    return sum(cs[u] * ct[u] for u in cs)
""",
        "spectrum_kernel('GATTACAGATT', 'ATTAGACA', 3)",
        [
            "def spectrum_kernel(s, t, k): return sum(s[i:i+k] == t[j:j+k] for i in range(len(s)-k+1) for j in range(len(t)-k+1))"
        ],
        [("len(s) - k + 1", "len(s) - k"), ("cs[u] * ct[u]", "min(cs[u], ct[u])"), ("ct[u] for", "t.count(u) for")],
    ),
    "GP posterior": Homework(
        """
def _k(a, b, l):
    return np.exp(-0.5 * (a - b.T) ** 2 / l ** 2)
def posterior(X_s, X_train, Y_train, l=1.0, sigma_y=1e-8):
    K = _k(X_train, X_train, l) + sigma_y ** 2 * np.eye(len(X_train))
    K_s = _k(X_train, X_s, l)
    K_inv = np.linalg.inv(K)
    return K_s.T.dot(K_inv).dot(Y_train), _k(X_s, X_s, l) - K_s.T.dot(K_inv).dot(K_s)
""",
        "T = np.array([-4, -3, -2, -1, 1]).reshape(-1, 1)\nposterior(np.arange(-5, 5, 0.2).reshape(-1, 1), T, np.sin(T), sigma_y=0.4)",
        [
            "def posterior(S, X, Y, l=1.0, sigma_y=1e-8):\n k = lambda a, b: np.exp(-((a - b.T) / l) ** 2 / 2)\n"
            " L = np.linalg.cholesky(k(X, X) + sigma_y**2 * np.identity(len(X)))\n V = np.linalg.solve(L, k(X, S))\n"
            " return V.T @ np.linalg.solve(L, Y), k(S, S) - V.T @ V"
        ],
        [("sigma_y ** 2", "sigma_y"), ("/ l ** 2", "/ l"), ("l) - K_s", "l) + K_s")],
    ),
    "marginal likelihood": Homework(
        """
def log_marginal(K, y, noise):
    L = np.linalg.cholesky(K + noise * np.eye(y.size))
    a = np.linalg.solve(L, y)
    return -0.5 * a @ a - np.log(np.diag(L)).sum() - y.size / 2 * np.log(2 * np.pi)
""",
        "x = rng.normal(size=12)\nlog_marginal(np.exp(-(x[:, None] - x) ** 2), np.cos(x), 0.01)",
        [
            "from scipy.stats import multivariate_normal as mvn\ndef log_marginal(K, y, noise): return mvn.logpdf(y, 0 * y, K + noise * np.eye(len(K)))"
        ],
        [("- np.log(np.diag", "- 0.5 * np.log(np.diag"), ("noise *", "noise ** 2 *"), ("y.size / 2", "1 / 2")],
    ),
    "kernel ridge class": Homework(
        """
class KernelRidge:
    def __init__(self, kernel='rbf', lam=1.0, gamma=0.5, degree=2):
        self.kernel, self.lam, self.gamma, self.degree = kernel, lam, gamma, degree
    def _gram(self, A, B):
        if self.kernel == 'rbf':
            return np.exp(-self.gamma * ((A[:, None] - B) ** 2).sum(2))
        elif self.kernel == 'poly':
            return (1 + A @ B.T) ** self.degree
        raise ValueError('unknown kernel')
    def fit(self, X, y):
        self.X_ = X
        self.alpha_ = np.linalg.solve(self._gram(X, X) + self.lam * np.eye(len(X)), y)
        return self
    def predict(self, X):
        return self._gram(X, self.X_) @ self.alpha_
""",
        "X = rng.normal(size=(25, 2))\nKernelRidge(lam=0.1).fit(X, X[:, 0] ** 2).predict(X[:4])",
        [
            (
                "np.linalg.solve(self._gram(X, X) + self.lam * np.eye(len(X)), y)",
                "np.linalg.pinv(self._gram(X, X) + self.lam * np.eye(len(X))).dot(y)",
            )
        ],
        [
            ("(1 + A @ B.T)", "(A @ B.T)"),
            ("self.lam *", "self.lam * len(X) *"),
            ("** self.degree", "** 2"),
            ("-self.gamma *", "-0.5 *"),
        ],
    ),
    "kernel perceptron": Homework(
        """
def poly(u, v):
    return (1 + np.dot(u, v)) ** 3
def kernel_perceptron(X, y, kernel, T):
    alpha = np.zeros(len(y))
    for _ in range(T):
        for i in range(len(y)):
            if y[i] * sum(alpha[j] * y[j] * kernel(X[j], X[i]) for j in range(len(y))) <= 0:
                alpha[i] += 1
    return alpha
""",
        "X = rng.normal(size=(16, 2))\nkernel_perceptron(X, np.sign(X[:, 0] * X[:, 1]), poly, 5)",
        [
            "def poly(u, v): return pow(u @ v + 1, 3)\ndef kernel_perceptron(X, y, kernel, T):\n"
            " K = np.array([[kernel(a, b) for a in X] for b in X])\n a = np.zeros(len(X), int)\n for t in range(T * len(X)):\n"
            "  i = t % len(X)\n  a[i] += np.sign(K[i] @ (a * y)) != y[i]\n return a"
        ],
        [
            ("<= 0", "< 0"),
            ("range(T)", "range(T - 1)"),
            ("alpha[j] * y[j]", "alpha[j]"),
            ("alpha[i] += 1", "alpha[i] = 1"),
        ],
    ),
    "hinge loss": Homework(
        """
def hinge_loss_full(feature_matrix, labels, theta, theta_0):
    z = labels * (feature_matrix @ theta + theta_0)
    return np.mean(np.maximum(0, 1 - z))
""",
        "hinge_loss_full(np.array([[1, 2], [1, 2]]), np.array([1, 1]), np.array([-1, 1]), -0.2)",
        [
            "def hinge_loss_full(F, y, w, b): return sum(max(0, 1 - t * (np.dot(f, w) + b)) for f, t in zip(F, y)) / len(y)"
        ],
        [("np.mean", "np.sum"), ("np.maximum(0, 1 - z)", "1 - z"), ("labels * (", "("), ("+ theta_0", "- theta_0")],
    ),
    "SVM dual objective": Homework(
        """
def dual_objective(alphas, target, K):
    return np.sum(alphas) - 0.5 * np.sum(np.outer(target, target) * K * np.outer(alphas, alphas))
""",
        "X = rng.normal(size=(10, 2))\ndual_objective(rng.random(10), np.repeat([-1, 1], 5), X @ X.T)",
        ["def dual_objective(a, y, K):\n v = np.where(y == 1, a, -a)\n return np.abs(a).sum() - v @ K @ v / 2"],
        [("np.outer(target, target) * ", ""), ("0.5 * ", ""), ("np.outer(target, target)", "target * target")],
    ),
    "Pegasos": Homework(
        """
class Pegasos:
    def __init__(self, dim, lambda_reg):
        self.w, self.t, self.lambda_reg = np.zeros(dim), 0, lambda_reg
    def step(self, x, y):
        self.t += 1
        eta = 1 / (self.lambda_reg * self.t)
        margin = y * self.w.dot(x)
        self.w = (1 - eta * self.lambda_reg) * self.w
        if margin < 1:
            self.w = self.w + eta * y * x
    def decision(self, X):
        return X.dot(self.w)
""",
        "X = rng.normal(size=(30, 3))\nm = Pegasos(3, 0.1)\nfor x in X:\n    m.step(x, 1 if x[0] > 0 else -1)\nm.decision(X)",
        [("(1 - eta * self.lambda_reg) * self.w", "self.w - self.w / self.t")],
        [
            ("margin < 1", "margin < 0"),
            ("if margin < 1", "if True"),
            ("(1 - eta * self.lambda_reg) * self.w", "self.w"),
        ],
    ),
    "nearest neighbours": Homework(
        """
def knn_predict(xTr, yTr, xTe, k):
    D = ((xTe[:, None] - xTr) ** 2).sum(axis=2)
    nearest = np.argsort(D, axis=1)[:, :k]
    return np.array([np.bincount(yTr[row]).argmax() for row in nearest])
""",
        "knn_predict(rng.normal(size=(20, 2)), rng.integers(0, 2, 20), rng.normal(size=(6, 2)), 3)",
        [
            "from collections import Counter\ndef knn_predict(X, y, Z, k):\n"
            " return [Counter(t for _, t in sorted(zip(np.linalg.norm(X - z, axis=1), y))[:k]).most_common(1)[0][0] for z in Z]"
        ],
        [
            ("[:, :k]", "[:, :1]"),
            ("((xTe[:, None] - xTr) ** 2)", "np.abs(xTe[:, None] - xTr)"),
            ("[:, :k]", "[:, 1:k + 1]"),
        ],
    ),
    "Nadaraya-Watson": Homework(
        """
def make_smoother(xs, ys, h):
    def predict(x0):
        w = np.exp(-0.5 * ((x0 - xs) / h) ** 2)
        return w @ ys / w.sum()
    return predict
""",
        "xs = np.linspace(0, 10, 40)\nf = make_smoother(xs, np.sin(xs), 0.8)\nf(2.5)",
        [
            "from scipy.stats import norm\ndef make_smoother(x, y, h): return lambda t: np.average(y, weights=norm.pdf(x, t, h))"
        ],
        [("/ w.sum()", "/ len(w)"), ("-0.5 *", "-1 *"), ("((x0 - xs) / h) ** 2", "(x0 - xs) ** 2 / h")],
    ),
    "MMD": Homework(
        """
def mmd2_unbiased(X, Y, sigma):
    k = lambda A, B: np.exp(-((A[:, None] - B) ** 2).sum(-1) / (2 * sigma ** 2))
    m, n = len(X), len(Y)
    return (k(X, X).sum() - m) / (m * (m - 1)) + (k(Y, Y).sum() - n) / (n * (n - 1)) - 2 * k(X, Y).mean()
""",
        "mmd2_unbiased(rng.normal(size=(20, 2)), rng.normal(1, 1, size=(20, 2)), 1)",
        [("(k(X, X).sum() - m) / (m * (m - 1))", "k(X, X)[np.triu_indices(m, 1)].mean()")],
        [
            ("len(X), len(Y)", "len(X), len(X)"),
            ("sigma ** 2", "sigma"),
            ("(k(Y, Y).sum() - n) / (n * (n - 1))", "k(Y, Y).mean()"),
        ],
    ),
    "polynomial design matrix": Homework(
        """
def build_poly(x, degree):
    poly = np.ones((len(x), 1))
    for deg in range(1, degree + 1):
        poly = np.c_[poly, np.power(x, deg)]
    return poly
def least_squares(y, tx):
    w = np.linalg.lstsq(tx, y, rcond=None)[0]
    return w, np.mean((y - tx @ w) ** 2) / 2
""",
        "x = rng.uniform(0.1, 6, 50)\nleast_squares(np.sin(x), build_poly(x, 3))",
        [
            "def build_poly(x, degree): return np.vander(x, degree + 1, increasing=True)\ndef least_squares(y, tx):\n"
            " w = np.linalg.solve(tx.T @ tx, tx.T @ y)\n e = y - tx.dot(w)\n return w, e.dot(e) / (2 * len(e))"
        ],
        [
            ("degree + 1", "degree"),
            (") / 2", ")"),
            ("np.linalg.lstsq(tx, y, rcond=None)[0]", "tx.T @ y"),
            ("np.mean", "np.sum"),
        ],
    ),
    "graph Laplacian": Homework(
        """
def laplacian(W, normed=True):
    d = W.sum(axis=1)
    L = np.diag(d) - W
    return L / np.sqrt(np.outer(d, d)) if normed else L
""",
        "laplacian(np.array([[0, 1, 1, 0], [1, 0, 1, 0], [1, 1, 0, 1], [0, 0, 1, 0]]))",
        [
            "from scipy.sparse import csgraph\ndef laplacian(W, normed=True): return csgraph.laplacian(W * 1.0, normed=normed)"
        ],
        [("np.sqrt(np.outer(d, d))", "d[:, None]"), (" if normed else L", ""), ("np.diag(d) - W", "W - np.diag(d)")],
    ),
    "LDA scatter": Homework(
        """
def scatter_matrices(X, y):
    overall = X.mean(0)
    S_W = S_B = np.zeros((X.shape[1], X.shape[1]))
    for c in np.unique(y):
        Xc = X[y == c]
        m = Xc.mean(0)
        S_W = S_W + (Xc - m).T @ (Xc - m)
        S_B = S_B + len(Xc) * np.outer(m - overall, m - overall)
    return {'within': S_W, 'between': S_B}
""",
        "scatter_matrices(rng.normal(5, 1, size=(150, 4)), np.repeat([0, 1, 2], 50))",
        [
            "def scatter_matrices(X, y):\n W = sum(np.cov(X[y == c].T) * (n - 1) for c, n in enumerate(np.bincount(y)))\n"
            " return {'between': np.cov(X.T) * (len(X) - 1) - W, 'within': W}"
        ],
        [("len(Xc) * ", ""), ("len(Xc) * ", "len(X) / 3 * "), ("(Xc - m).T @ (Xc - m)", "np.cov(Xc.T)")],
    ),
}
