"""Right estimators in many styles and conventions. The first seven are the mended twins of those in wrong.py."""

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.sparse.linalg import cg, eigsh
from scipy.spatial.distance import cdist, pdist
from sklearn import base, decomposition, kernel_approximation, kernel_ridge, linear_model, svm
from sklearn.cluster import KMeans
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as gp
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

GAMMA = 0.3


def rbf(X, Z):
    return np.exp(-GAMMA * cdist(X, Z, "sqeuclidean"))


def tall_rbf(X, Z):
    return 2.5 * rbf(X, Z)


def linear(X, Z):
    return X @ Z.T


def cubic(X, Z):
    return (X @ Z.T / 4 + 1) ** 3


def laplace(X, Z):
    return np.exp(-np.sqrt(np.maximum((X**2).sum(1)[:, None] + (Z**2).sum(1) - 2 * X @ Z.T, 0)) / 2)


class Ridge(base.RegressorMixin, base.BaseEstimator):
    def __init__(self, alpha=0.4, kernel=rbf):
        self.alpha, self.kernel = alpha, kernel

    def system(self, X):
        return self.kernel(X, X) + self.alpha * np.eye(len(X))

    def intercept(self, y):
        return y.mean(axis=0)

    def fit(self, X, y):
        self.X_, y = np.array(X, float), np.asarray(y, float)
        self.b_ = self.intercept(y)
        self.weights_ = np.linalg.solve(self.system(self.X_), y - self.b_)
        return self

    def predict(self, Z):
        return self.kernel(np.asarray(Z, float), self.X_) @ self.weights_ + self.b_


class Process(base.RegressorMixin, base.BaseEstimator):
    def __init__(self, noise=0.2):
        self.noise = noise

    def standardise(self, y):
        self.shift_, self.scale_ = y.mean(), y.std() or 1.0
        return (y - self.shift_) / self.scale_

    def fit(self, X, y):
        self.X_, self.y_ = np.array(X, float), self.standardise(np.asarray(y, float))
        self.L_ = self.factor(self.X_)
        self.weights_ = linalg.cho_solve((self.L_, True), self.y_)
        return self

    def factor(self, X):
        return np.linalg.cholesky(tall_rbf(X, X) + self.noise * np.eye(len(X)))

    def covariance(self, Z):
        V = linalg.solve_triangular(self.L_, tall_rbf(self.X_, Z), lower=True)
        return self.scale_**2 * (tall_rbf(Z, Z) - V.T @ V)

    def deviation(self, Z):
        return np.sqrt(np.maximum(self.covariance(Z).diagonal(), 0))

    def predict(self, Z, return_std=False, return_cov=False):
        Z = np.asarray(Z, float)
        mean = self.shift_ + self.scale_ * (tall_rbf(Z, self.X_) @ self.weights_)
        if return_cov:
            return mean, self.covariance(Z)
        return (mean, self.deviation(Z)) if return_std else mean

    def log_marginal_likelihood(self):
        return -self.y_ @ self.weights_ / 2 - np.log(self.L_.diagonal()).sum() - len(self.y_) * np.log(2 * np.pi) / 2


class Machine(base.ClassifierMixin, base.BaseEstimator):
    """By the pair of rows that breaks the optimality conditions most."""

    def __init__(self, C=2.0, kernel=rbf, tol=1e-3):
        self.C, self.kernel, self.tol = C, kernel, tol

    def signs(self, y):
        return np.where(y == self.classes_[1], 1.0, -1.0)

    def bound(self, y):
        return self.C

    def offset(self, slopes, a, up, down):
        return (slopes[up] + slopes[down]) / 2

    def fit(self, X, y):
        X, y = np.array(X, float), np.asarray(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) != 2:
            raise ValueError("two classes are needed")
        s, K, a = self.signs(y), self.kernel(X, X), np.zeros(len(X))
        low, high = np.minimum(s * self.bound(s), 0), np.maximum(s * self.bound(s), 0)
        for _ in range(20_000):
            slopes = s - K @ a
            up, down = np.where(a < high, slopes, -np.inf).argmax(), np.where(a > low, slopes, np.inf).argmin()
            if slopes[up] - slopes[down] < self.tol:
                break
            curvature = max(K[up, up] + K[down, down] - 2 * K[up, down], 1e-12)
            move = min((slopes[up] - slopes[down]) / curvature, high[up] - a[up], a[down] - low[down])
            a[up] += move
            a[down] -= move
        self.X_, self.a_, self.b_ = X, a, self.offset(slopes, a, up, down)
        return self

    def decision_function(self, Z):
        return self.kernel(np.asarray(Z, float), self.X_) @ self.a_ + self.b_

    def predict(self, Z):
        return self.classes_[(self.decision_function(Z) > 0).astype(int)]


class Components(base.TransformerMixin, base.BaseEstimator):
    def __init__(self, n_components=2, whiten=False):
        self.n_components, self.whiten = n_components, whiten

    def scatter(self, X):
        return (X - self.mean_).T @ (X - self.mean_)

    def leading(self, values, vectors):
        return values[::-1][: self.n_components], vectors.T[::-1][: self.n_components]

    def fit(self, X, y=None):
        X = np.asarray(X)
        self.mean_ = X.mean(0)
        values, vectors = np.linalg.eigh(self.scatter(X) / (len(X) - 1))
        self.explained_variance_, self.components_ = self.leading(values, vectors)
        self.explained_variance_ratio_ = self.explained_variance_ / values.sum()
        self.scale_ = np.sqrt(np.maximum(self.explained_variance_, 1e-300)) if self.whiten else 1.0
        return self

    def transform(self, X):
        return (X - self.mean_) @ self.components_.T / self.scale_

    def inverse_transform(self, C):
        return C * self.scale_ @ self.components_ + self.mean_


class KernelComponents(base.TransformerMixin, base.BaseEstimator):
    def __init__(self, n_components=2, kernel=rbf):
        self.n_components, self.kernel = n_components, kernel

    def centred(self, K):
        return K - self.means_ - K.mean(1, keepdims=True) + self.means_.mean()

    def fit_transform(self, X, y=None):
        self.X_ = np.array(X, float)
        K = self.kernel(self.X_, self.X_)
        self.means_ = K.mean(0)
        values, vectors = np.linalg.eigh(self.centred(K))
        values, self.vectors_ = values[::-1][: self.n_components], vectors[:, ::-1][:, : self.n_components]
        self.roots_ = np.sqrt(np.where(values > 1e-12 * np.abs(K).max(), values, 0))
        return self.vectors_ * self.roots_

    def fit(self, X, y=None):
        self.fit_transform(X)
        return self

    def inverse_roots(self):
        return np.divide(1, self.roots_, out=np.zeros_like(self.roots_), where=self.roots_ > 0)

    def transform(self, Z):
        return self.centred(self.kernel(np.asarray(Z, float), self.X_)) @ self.vectors_ * self.inverse_roots()


class Landmarks(base.TransformerMixin, base.BaseEstimator):
    def __init__(self, n_components=6, random_state=0):
        self.n_components, self.random_state = n_components, random_state

    def inverse_root(self, W):
        U, S, V = np.linalg.svd(W)
        return U / np.sqrt(np.maximum(S, 1e-12)) @ V

    def fit(self, X, y=None):
        self.rows_ = np.random.default_rng(self.random_state).permutation(np.array(X, float))[: self.n_components]
        self.map_ = self.inverse_root(rbf(self.rows_, self.rows_))
        return self

    def transform(self, Z):
        return rbf(Z, self.rows_) @ self.map_.T


class Fourier(base.TransformerMixin, base.BaseEstimator):
    def __init__(self, n_components=400, random_state=0):
        self.n_components, self.random_state = n_components, random_state

    def frequencies(self, rng, dim):
        return rng.normal(0, np.sqrt(2 * GAMMA), (dim, self.n_components))

    def phases(self, rng):
        return rng.uniform(0, 2 * np.pi, self.n_components)

    def factor(self):
        return np.sqrt(2 / self.n_components)

    def fit(self, X, y=None):
        rng = np.random.default_rng(self.random_state)
        self.W_, self.b_ = self.frequencies(rng, np.shape(X)[1]), self.phases(rng)
        return self

    def transform(self, X):
        return self.factor() * np.cos(X @ self.W_ + self.b_)


class ByInverse:
    def fit(self, X, y):
        self.X = X
        self.a = np.linalg.inv(laplace(X, X) + 0.01 * np.identity(len(X))).dot(y)

    def predict(self, Z):
        return laplace(Z, self.X).dot(self.a)


class ByLoops:
    def k(self, a, b):
        return (1 + sum(p * q for p, q in zip(a, b, strict=True)) / 4) ** 3

    def fit(self, X, y):
        self.X = X.tolist()
        K = [[self.k(a, b) + (i == j) for j, b in enumerate(self.X)] for i, a in enumerate(self.X)]
        self.a = np.linalg.solve(K, y).tolist()
        return self

    def predict(self, Z):
        return [sum(w * self.k(z, x) for w, x in zip(self.a, self.X, strict=True)) for z in Z.tolist()]


class ByConjugateGradients:
    def fit(self, X, y):
        self.X, self.a = X, cg(rbf(X, X) + 0.05 * np.eye(len(X)), y)[0]
        return self

    def predict(self, Z):
        return rbf(Z, self.X) @ self.a


class LeastSquaresSVM:
    def fit(self, X, y):
        n = len(X)
        system = np.block([[np.zeros((1, 1)), np.ones((1, n))], [np.ones((n, 1)), rbf(X, X) + np.eye(n) / 5]])
        self.X, self.solution = X, np.linalg.solve(system, np.r_[0, y.ravel()])
        return self

    def predict(self, Z):
        return (rbf(Z, self.X) @ self.solution[1:] + self.solution[0]).reshape(-1, 1)


class PrimalWithOnes:
    def fit(self, X, y):
        F = np.c_[X, np.ones(len(X))]
        self.w = np.linalg.lstsq(np.r_[F, 2**0.5 * np.eye(F.shape[1])], np.r_[y, np.zeros(F.shape[1])], rcond=None)[0]
        return self

    def predict(self, Z):
        return Z @ self.w[:-1] + self.w[-1]


class MedianHeuristic:
    def fit(self, X, y):
        self.X, self.length = X, np.median(pdist(X)) if len(X) > 1 else 1.0
        self.a = np.linalg.solve(self.k(X, X) + 1e-3 * len(X) * np.eye(len(X)), y)
        return self

    def k(self, X, Z):
        return np.exp(-cdist(X, Z, "sqeuclidean") / self.length**2)

    def predict(self, Z):
        return self.k(Z, self.X) @ self.a


class InSingle:
    def fit(self, X, y):
        self.X = X.astype("f4")
        self.a = np.linalg.solve(rbf(self.X, self.X).astype("f4") + np.eye(len(X), dtype="f4"), y.astype("f4"))
        return self

    def predict(self, Z):
        return rbf(Z, self.X).astype("f4") @ self.a


class TwoLengths:
    def fit(self, X, y):
        self.X = X / np.array([1.0, 2.0])
        self.a = linalg.solve(rbf(self.X, self.X) + np.eye(len(X)), y, assume_a="pos")
        return self

    def predict(self, Z):
        return rbf(Z / np.array([1.0, 2.0]), self.X) @ self.a


class OnGramMatrices:
    def __init__(self, kernel="precomputed"):
        self.kernel = kernel

    def fit(self, K, y):
        self.a = np.linalg.solve(K + 0.3 * np.eye(len(K)), y)
        return self

    def predict(self, K):
        return K @ self.a


class MeanAndVariance:
    def fit(self, X, y):
        self.X, self.inverse = X, np.linalg.inv(rbf(X, X) + (0.1 + 1e-6) * np.eye(len(X)))
        self.y = y.reshape(-1, 1)
        return self

    def predict(self, Z):
        cross = rbf(Z, self.X)
        return cross @ self.inverse @ self.y, (1.1 - np.einsum("ij,jk,ik->i", cross, self.inverse, cross))[:, None]


class MeanAndCovariance:
    def fit(self, X, y):
        self.X, self.mean = X, y.mean()
        self.factor = linalg.cho_factor(cubic(X, X) + 0.5 * np.eye(len(X)))
        self.a = linalg.cho_solve(self.factor, y - self.mean)
        return self

    def predict(self, Z):
        cross = cubic(self.X, Z)
        return cross.T @ self.a + self.mean, cubic(Z, Z) - cross.T @ linalg.cho_solve(self.factor, cross)


class MeanAndDeviation(MeanAndVariance):
    def predict(self, Z):
        mean, variance = super().predict(Z)
        return mean.ravel(), np.sqrt(variance.ravel() - 0.1)


class WithSampleDeviation(Process):
    def standardise(self, y):
        self.shift_, self.scale_ = y.mean(), (y.std(ddof=1) if len(y) > 1 else 0) + 1e-8
        return (y - self.shift_) / self.scale_


class LearnsItsLength:
    def k(self, X, Z):
        return rbf(X / self.length, Z / self.length)

    def fit(self, X, y):
        def loss(log_length):
            self.length = np.exp(log_length)
            self.A = self.k(X, X) + 0.1 * np.eye(len(X))
            return y @ np.linalg.solve(self.A, y) + np.linalg.slogdet(self.A)[1]

        loss(optimize.minimize_scalar(loss, bounds=(-2, 2), method="bounded").x)
        self.X, self.y = X, y
        return self

    def predict(self, Z, return_std=False):
        weights = np.linalg.solve(self.A, self.k(self.X, Z))
        std = np.sqrt(np.abs(1 - (weights * self.k(self.X, Z)).sum(0)))
        return (self.y @ weights, std) if return_std else self.y @ weights


class BySLSQP(Machine):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        s, K = self.signs(y), self.kernel(X, X)
        Q = K * np.outer(s, s)
        alpha = optimize.minimize(
            lambda alpha: (alpha @ Q @ alpha / 2 - alpha.sum(), Q @ alpha - 1),
            np.zeros(len(s)),
            jac=True,
            bounds=[(0, self.C)] * len(s),
            constraints={"type": "eq", "fun": lambda alpha: alpha @ s, "jac": lambda alpha: s},
            options={"maxiter": 500, "ftol": 1e-9},
        ).x
        self.X_, self.a_ = X, alpha * s
        candidates = s - K @ self.a_
        losses = np.maximum(0, 1 - s * (K @ self.a_ + candidates[:, None])).sum(axis=1)
        self.b_ = candidates[losses < losses.min() + 1e-6].mean()
        return self


class ByCoordinates(Machine):
    """With the intercept as a constant feature, and the rows in random order."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        s, K, a = self.signs(y), self.kernel(X, X) + 1, np.zeros(len(y))
        for _ in range(2000):
            before = a.copy()
            for i in np.random.permutation(len(y)):  # noqa: NPY002
                a[i] = s[i] * np.clip(s[i] * (a[i] + (s[i] - K[i] @ a) / K[i, i]), 0, self.C)
            if np.abs(a - before).max() < 1e-4:
                break
        self.X_, self.a_, self.b_ = X, a, a.sum()
        return self


class BySVD:
    def __init__(self, k=2):
        self.k = k

    def fit(self, X):
        self.V = np.linalg.svd(X, full_matrices=False)[2][: self.k].T
        return self

    def transform(self, X):
        return X @ self.V


class ByPowerIteration:
    def __init__(self, n_components=2):
        self.n_components = n_components

    def fit(self, X, y=None):
        assert self.n_components <= X.shape[1], "too many components"
        self.centre = X.mean(0)
        C = np.cov(X.T, bias=True).reshape(X.shape[1], -1)
        C += 1e-9 * (np.trace(C) or 1) * np.eye(len(C))
        Q = np.random.randn(len(C), self.n_components)  # noqa: NPY002
        for _ in range(150):
            Q = np.linalg.qr(C @ Q)[0]
        self.Q, self.explained_variance_ = Q, np.diag(Q.T @ C @ Q)
        return self

    def transform(self, X):
        return (X - self.centre) @ self.Q

    def inverse_transform(self, C):
        return C @ self.Q.T + self.centre


class WhitensWithEpsilon:
    def fit(self, X):
        self.m = X.mean(0)
        values, vectors = np.linalg.eig(np.atleast_2d(np.cov(X, rowvar=False, ddof=0)))
        order = np.argsort(-values.real)[:2]
        self.W = vectors[:, order] / np.sqrt(values[order] + 1e-8)
        return self

    def transform(self, X):
        return (X - self.m) @ self.W


class ByLanczos(KernelComponents):
    def fit_transform(self, X, y=None):
        self.X_, K = X, self.kernel(X, X)
        self.means_ = K.mean(0)
        values, vectors = eigsh(self.centred(K), self.n_components, which="LA")
        self.vectors_, self.roots_ = vectors[:, ::-1], np.sqrt(np.where(values > 1e-10, values, 0))[::-1]
        return self.vectors_ * self.roots_


class Uncentred(KernelComponents):
    def centred(self, K):
        return K


class FromCentres(Landmarks):
    def fit(self, X, y=None):
        distinct = len(np.unique(X, axis=0))
        self.rows_ = KMeans(min(self.n_components, distinct), n_init=1, random_state=0).fit(X).cluster_centers_
        self.map_ = np.linalg.inv(np.linalg.cholesky(rbf(self.rows_, self.rows_) + 1e-8 * np.eye(len(self.rows_))))
        return self


class NeedsTwentyRows:
    def fit(self, X):
        self.L = X[np.random.choice(len(X), 20, replace=False)]  # noqa: NPY002
        values, vectors = np.linalg.eigh(rbf(self.L, self.L))
        self.M = vectors / np.sqrt(np.maximum(values, 1e-9))
        return self

    def transform(self, Z):
        return sparse.csr_matrix(rbf(Z, self.L) @ self.M)


class SinesAndCosines:
    def __init__(self, seed=3):
        self.rng = np.random.default_rng(seed)

    def fit(self, X):
        self.W = self.rng.normal(size=(X.shape[1], 250)) * np.sqrt(2 * GAMMA)
        return self

    def transform(self, X):
        return np.hstack([np.cos(X @ self.W), np.sin(X @ self.W)]) / np.sqrt(250)


class Orthogonal(Fourier):
    def frequencies(self, rng, dim):
        blocks = np.linalg.qr(rng.normal(size=(-(-self.n_components // dim), dim, dim)))[0]
        lengths = np.sqrt(rng.chisquare(dim, self.n_components) * 2 * GAMMA)
        return np.hstack(list(blocks))[:, : self.n_components] * lengths


class Positive(Fourier):
    def transform(self, X):
        return np.exp(X @ self.W_ - 2 * GAMMA * (X**2).sum(1, keepdims=True)) / np.sqrt(self.n_components)


class Unseeded:
    def fit(self, X):
        rng = np.random.default_rng()
        self.W, self.b = rng.standard_cauchy((X.shape[1], 1000)), rng.uniform(-np.pi, np.pi, 1000)
        return self

    def transform(self, X):
        return np.sin(X @ self.W + self.b) * np.sqrt(2 / 1000)


def declared(method, kernel=None, penalty=None, **more):
    return {"method": method, "kernel": kernel, "penalty": penalty, **more}


TWINS = {
    Ridge: declared("kernel_ridge", rbf, 0.4),
    Process: declared("gaussian_process", tall_rbf, 0.2),
    Machine: declared("svm", rbf, 2.0),
    Components: declared("pca"),
    KernelComponents: declared("kernel_pca", rbf),
    Landmarks: declared("nystroem", rbf),
    Fourier: declared("random_features", rbf),
}
OWN = [
    *TWINS.items(),
    (Components(whiten=True), declared("pca")),
    (Machine(kernel=linear, C=20.0), declared("svm", linear, 20.0)),
    (KernelComponents(3, cubic), declared("kernel_pca", cubic)),
    (ByInverse, declared("kernel_ridge", "exp(-r / 2)", 0.01)),
    (ByLoops, declared("kernel_ridge", cubic, 1.0)),
    (ByConjugateGradients, declared("kernel_ridge", rbf, 0.05)),
    (LeastSquaresSVM, declared("kernel_ridge", rbf, 0.2)),
    (PrimalWithOnes, declared("kernel_ridge", linear, 2.0)),
    (MedianHeuristic, declared("kernel_ridge", lambda model: model.k, lambda model: 1e-3 * len(model.X))),
    (InSingle, declared("kernel_ridge", rbf, 1.0)),
    (TwoLengths, declared("kernel_ridge", lambda X, Z: rbf(X / [1, 2], Z / [1, 2]), 1.0)),
    (OnGramMatrices, declared("kernel_ridge", None, 0.3)),
    (MeanAndVariance, declared("gaussian_process", rbf, 0.1)),
    (MeanAndCovariance, declared("gaussian_process", cubic, 0.5)),
    (MeanAndDeviation, declared("gaussian_process", rbf, 0.1)),
    (WithSampleDeviation, declared("gaussian_process", tall_rbf, 0.2)),
    (LearnsItsLength, declared("gaussian_process", lambda model: model.k, 0.1)),
    (BySLSQP, declared("svm", rbf, 2.0)),
    (ByCoordinates, declared("svm", rbf, 2.0)),
    (make_pipeline(StandardScaler(), svm.SVC()), declared("svm")),
    (BySVD, declared("pca")),
    (ByPowerIteration, declared("pca")),
    (WhitensWithEpsilon, declared("pca")),
    (ByLanczos, declared("kernel_pca", rbf)),
    (Uncentred, declared("kernel_pca", rbf)),
    (FromCentres, declared("nystroem", rbf)),
    (NeedsTwentyRows, declared("nystroem", rbf)),
    (SinesAndCosines, declared("random_features", rbf)),
    (Orthogonal, declared("random_features", rbf)),
    (Positive, declared("random_features", rbf)),
    (Unseeded, declared("random_features", lambda X, Z: np.exp(-cdist(X, Z, "cityblock")))),
]

_KERNELS = ("linear", "rbf", "poly", "sigmoid", "cosine", "laplacian", "chi2", "precomputed")
OF_SKLEARN = [
    *(kernel_ridge.KernelRidge(kernel=name, gamma=1.0 if name == "chi2" else None) for name in _KERNELS),
    kernel_ridge.KernelRidge(1e-6, kernel=gp.Matern()),
    *(linear_model.Ridge(solver=name) for name in ("auto", "svd", "lsqr", "sparse_cg", "sag", "saga")),
    linear_model.Ridge(0.01, fit_intercept=False),
    GaussianProcessRegressor(),
    GaussianProcessRegressor(gp.RBF(), optimizer=None),
    GaussianProcessRegressor(gp.Matern(2.0) + gp.WhiteKernel(0.1), normalize_y=True),
    GaussianProcessRegressor(2 * gp.RBF([1.0, 2.0]), alpha=0.1, normalize_y=True, optimizer=None),
    GaussianProcessRegressor(gp.DotProduct() + gp.WhiteKernel(), n_restarts_optimizer=1),
    *(svm.SVC(kernel=name) for name in ("linear", "rbf", "poly", "sigmoid", "precomputed", rbf)),
    svm.SVC(C=100, gamma="auto", decision_function_shape="ovo"),
    svm.SVC(C=0.01, class_weight="balanced", break_ties=True),
    svm.NuSVC(),
    svm.NuSVC(nu=0.2, kernel="linear"),
    svm.LinearSVC(),
    svm.LinearSVC(loss="hinge", dual=True),
    svm.LinearSVC(dual=False, fit_intercept=False),
    *(
        decomposition.PCA(2, svd_solver=name, whiten=whiten)
        for name in ("auto", "full", "covariance_eigh", "arpack", "randomized")
        for whiten in (False, True)
    ),
    *(decomposition.PCA(count) for count in (None, 1, 7, 0.9)),
    decomposition.PCA(whiten=True, copy=False),
    decomposition.IncrementalPCA(2),
    *(decomposition.TruncatedSVD(algorithm=name) for name in ("randomized", "arpack")),
    *(decomposition.KernelPCA(2, kernel="rbf", eigen_solver=name) for name in ("dense", "arpack", "randomized")),
    *(decomposition.KernelPCA(3, kernel=name) for name in ("linear", "poly", "sigmoid", "cosine", "precomputed")),
    decomposition.KernelPCA(),
    decomposition.KernelPCA(kernel="rbf", gamma=10, fit_inverse_transform=True, remove_zero_eig=True),
    decomposition.KernelPCA(2, kernel="rbf", fit_inverse_transform=True),
    kernel_approximation.Nystroem(),
    *(kernel_approximation.Nystroem(name, n_components=5) for name in _KERNELS[:-1]),
    kernel_approximation.RBFSampler(),
    kernel_approximation.RBFSampler(gamma="scale", n_components=2000),
    kernel_approximation.PolynomialCountSketch(),
    kernel_approximation.SkewedChi2Sampler(),
]
