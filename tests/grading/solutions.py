"""Solution files in the shapes of real assignments on kernels and PCA."""

ORDERED_DIFFERENTLY = '''\
import numpy as np

def polynomial_kernel(X, Y, c, p):
    """Compute the polynomial kernel between two matrices X and Y."""
    return (X @ Y.T + c) ** p

def rbf_kernel(X, Y, gamma):
    d = (X**2).sum(1)[:, None] + (Y**2).sum(1) - 2 * X @ Y.T
    return np.exp(-gamma * d)
'''

ONE_FUNCTION_THREE_KERNELS = """\
import numpy as np

def l2distance(X, Z=None):
    if Z is None:
        Z = X
    D = np.sum(X**2, 0)[:, None] - 2 * X.T @ Z + np.sum(Z**2, 0)
    return np.sqrt(np.maximum(D, 0))

def computeK(kind, X, Z, par):
    if kind == "linear":
        return X.T @ Z
    elif kind in ("poly", "polynomial"):
        return (X.T @ Z + 1) ** par
    elif kind == "rbf":
        return np.exp(-par * l2distance(X, Z) ** 2)
    raise ValueError(kind)
"""

TUPLE_OF_EIGENVECTORS = """\
import numpy as np

def gaussianKernel(x1, x2, sigma):
    return np.exp(-np.sum((x1 - x2) ** 2) / (2 * sigma**2))

def pca(X):
    m = len(X)
    U, S, _ = np.linalg.svd(X.T @ X / m)
    return U, S

def projectData(X, U, K):
    return X @ U[:, :K]

def recoverData(Z, U, K):
    return Z @ U[:, :K].T
"""

KERNEL_AS_ARGUMENT = """\
import numpy as np
import utils

def rbf_kernel(x, z, gamma):
    return np.exp(-gamma * (x[:, None] - z[None, :]) ** 2)

def poly_kernel(x, z, d):
    return (np.outer(x, z) + 1) ** d

def train(x, y, kernel, par, lam):
    return np.linalg.solve(kernel(x, x, par) + lam * np.eye(len(x)), y)

def cross_validation(x, y, kernel, par, lam, num_folds):
    errors = []
    for held in utils.folds(len(x), num_folds):
        rest = np.setdiff1d(np.arange(len(x)), held)
        alpha = train(x[rest], y[rest], kernel, par, lam)
        errors.append(np.mean((kernel(x[held], x[rest], par) @ alpha - y[held]) ** 2))
    return np.mean(errors)
"""

SCORES = """\
import numpy as np

def pca(X, ndim):
    X = X - X.mean(axis=0)
    w, V = np.linalg.eigh(X.T @ X)
    return X @ V[:, ::-1][:, :ndim]
"""

GAUSSIAN_PROCESS = '''\
import numpy as np

class GaussianProcess:
    """A noiseless 1D Gaussian process."""
    def __init__(self, X, Y, l=1, sigma_f=1):
        self.X, self.Y, self.l, self.sigma_f = X, Y, l, sigma_f
        self.K = self.kernel(X, X)

    def kernel(self, X1, X2):
        d = np.sum(X1**2, 1).reshape(-1, 1) + np.sum(X2**2, 1) - 2 * X1 @ X2.T
        return self.sigma_f**2 * np.exp(-0.5 / self.l**2 * d)

    def predict(self, X):
        Ks = self.kernel(self.X, X)
        Ki = np.linalg.inv(self.K)
        mu = (Ks.T @ Ki @ self.Y).reshape(-1)
        return mu, np.diag(self.kernel(X, X) - Ks.T @ Ki @ Ks)
'''

PERCEPTRON = """\
import numpy as np

def initial_state():
    return []

def update_state(state, kernel, rate, x, y):
    if predict(state, kernel, x) != y:
        state = state + [(rate * y, x)]
    return state

def predict(state, kernel, x):
    return 1 if sum(b * kernel(z, x) for b, z in state) >= 0 else -1
"""

# One example for each, as an instructor might have at hand.
EXAMPLES = {
    "ORDERED_DIFFERENTLY": "",
    "ONE_FUNCTION_THREE_KERNELS": "computeK('rbf', rng.normal(size=(3, 10)), rng.normal(size=(3, 6)), 0.5)",
    "TUPLE_OF_EIGENVECTORS": "X = rng.normal(size=(30, 3))\nU, S = pca(X)\nrecoverData(projectData(X, U, 2), U, 2)",
    "KERNEL_AS_ARGUMENT": "x = np.linspace(0, 1, 12)\ncross_validation(x, np.sin(6 * x), rbf_kernel, 2.0, 0.1, 3)",
    "SCORES": "pca(rng.normal(size=(20, 4)), 2)",
    "GAUSSIAN_PROCESS": "X = np.array([[-2.0], [1.5], [0.3]])\n"
    "GaussianProcess(X, np.sin(X), l=0.6, sigma_f=2).predict(rng.uniform(-3, 3, (10, 1)))",
    "PERCEPTRON": "state, k = initial_state(), lambda a, b: np.exp(-np.sum((a - b) ** 2))\n"
    "for x in rng.normal(size=(60, 2)): state = update_state(state, k, 0.5, x, 1 if x[0] > 0 else -1)\n"
    "predict(state, k, np.array([0.3, -1.0]))",
    "ESTIMATORS": "X = rng.normal(size=(20, 4))\npca = PCA(2).fit(X)\npca.inverse_transform(pca.transform(X))\n"
    "Ridge(lambda A, B: (A @ B.T + 1) ** 2, 0.1).fit(X, X[:, 0]).predict(X[:5])",
}

UTILS = """\
import numpy as np
def folds(n, k):
    return np.array_split(np.arange(n), k)
"""

ESTIMATORS = """\
import numpy as np

class PCA:
    def __init__(self, n_components=None):
        self.n_components = n_components

    def fit(self, X, y=None):
        self.mean = X.mean(axis=0)
        self.W = np.linalg.svd(X - self.mean)[2][: self.n_components].T
        return self

    def transform(self, X):
        return (X - self.mean) @ self.W

    def inverse_transform(self, Z):
        return Z @ self.W.T + self.mean

class Model:
    def __init__(self, alpha, X, kernel):
        self.alpha, self.X, self.kernel = alpha, X, kernel

    def predict(self, X):
        return self.kernel(X, self.X) @ self.alpha

class Ridge:
    def __init__(self, kernel, lam):
        self.kernel, self.lam = kernel, lam

    def fit(self, X, y):
        return Model(np.linalg.solve(self.kernel(X, X) + self.lam * np.eye(len(X)), y), X, self.kernel)
"""
