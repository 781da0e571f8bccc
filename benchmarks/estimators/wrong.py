"""Faulty estimators. Each overrides one step of a right one. Where a public report is named, it restates that."""

import numpy as np
from scipy import linalg
from sklearn import decomposition, kernel_approximation, kernel_ridge, svm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from benchmarks.estimators import right
from benchmarks.estimators.right import (
    GAMMA,
    Components,
    Fourier,
    KernelComponents,
    Landmarks,
    Machine,
    Process,
    Ridge,
    rbf,
    tall_rbf,
)

FAULTS = []  # (the class, its report, its constructor's arguments, options for the check)


def fault(report="", options=None, **parameters):
    def register(cls):
        twin = next((each for each in cls.__mro__ if each in right.TWINS), None)
        FAULTS.append((cls, report, parameters, {**right.TWINS.get(twin, {}), **(options or {})}))
        return cls

    return register


FAR_IN_SINGLE = {"low": 1e4, "high": 1e4 + 6, "dtypes": ["float32"]}


@fault()
class PenaltyTimesRows(Ridge):
    def system(self, X):
        return rbf(X, X) + len(X) * self.alpha * np.eye(len(X))


@fault()
class PenaltyEverywhere(Ridge):
    def system(self, X):
        return rbf(X, X) + self.alpha * (np.eye(len(X)) + np.tri(len(X), k=-1))


@fault("PyHAT_Point_Spectra_GUI #133", alpha=0.3, kernel="rbf")
class PenaltyNotPassed(kernel_ridge.KernelRidge):
    def fit(self, X, y):
        other = kernel_ridge.KernelRidge(kernel=self.kernel).fit(X, y)
        self.X_fit_, self.dual_coef_ = other.X_fit_, other.dual_coef_
        return self


@fault("scikit-matter #62")
class CutoffCutsNothing(Ridge):
    def fit(self, X, y):
        self.X_, self.b_ = np.array(X), self.intercept(y)
        self.weights_ = np.linalg.pinv(rbf(X, X), hermitian=True) @ (y - self.b_)
        return self


@fault()
class PooledIntercept(Ridge):
    def intercept(self, y):
        return y.mean()


@fault()
class DropsRepeatedRows(Ridge):
    def fit(self, X, y):
        X, first = np.unique(X, axis=0, return_index=True)
        return super().fit(X, np.asarray(y)[first])


@fault()
class LastBlockLost(Ridge):
    def predict(self, Z):
        if len(Z) <= 512:
            return super().predict(Z)
        values = np.zeros((len(Z), *self.weights_.shape[1:]))
        for start in range(0, len(Z) - 511, 512):
            values[start : start + 512] = super().predict(Z[start : start + 512])
        return values


@fault()
class OtherRouteWhenLarge(Ridge):
    def system(self, X):
        return super().system(X) if len(X) <= 200 else rbf(X, X) + self.alpha**2 * np.eye(len(X))


@fault()
class CachesByShape(Ridge):
    def system(self, X):
        if getattr(self, "cached_", np.empty(0)).shape != (len(X), len(X)):
            self.cached_ = super().system(X)
        return self.cached_


@fault()
class SameShapeIsTraining(Ridge):
    def predict(self, Z):
        return super().predict(self.X_ if np.shape(Z) == self.X_.shape else Z)


@fault()
class SquaredSystem(Ridge):
    def fit(self, X, y):
        K, self.X_, self.b_ = rbf(X, X), np.array(X), 0.0
        self.weights_ = np.linalg.solve(K @ K + self.alpha * np.eye(len(K)), K @ y)
        return self


@fault(kernel="rbf")
class KeepsFirstGamma(kernel_ridge.KernelRidge):
    def fit(self, X, y):
        self.gamma = self.gamma or 1 / np.shape(X)[1]
        return super().fit(X, y)


@fault("GPy #590")
class TargetsNotStandardised(Process):
    def standardise(self, y):
        super().standardise(y)
        return y


@fault("scikit-learn #18318")
class DividesByNoDeviation(Process):
    def fit(self, X, y):
        self.X_, self.shift_, self.scale_ = np.array(X), np.mean(y), np.std(y)
        self.y_, self.L_ = (y - self.shift_) / self.scale_, self.factor(self.X_)
        self.weights_ = np.linalg.solve(self.L_ @ self.L_.T, self.y_)
        return self


@fault("scikit-learn #15782")
class DeviationNotRescaled(Process):
    def covariance(self, Z):
        return super().covariance(Z) / self.scale_**2


@fault("scikit-learn #18065", kernel=RBF(1.0, "fixed"), alpha=0.1, normalize_y=True)
class OneScaleForAllTargets(GaussianProcessRegressor):
    def predict(self, X, return_std=False, return_cov=False):
        if not return_std or np.size(self._y_train_std) == 1:
            return super().predict(X, return_std, return_cov)
        mean, std = super().predict(X, True)
        return mean, std / self._y_train_std * self._y_train_std[0]


@fault("scikit-learn #22174", kernel=RBF(1.0, "fixed"), alpha=0.1)
class OneDeviationForAllTargets(GaussianProcessRegressor):
    def predict(self, X, return_std=False, return_cov=False):
        result = super().predict(X, return_std, return_cov)
        return (result[0], result[1].reshape(len(X), -1)[:, 0]) if return_std else result


@fault("pyro #1643")
class VarianceAsDeviation(Process):
    def deviation(self, Z):
        return self.covariance(Z).diagonal()


@fault("gpytorch #635")
class CachesFirstQuery(Process):
    def factor(self, X):
        self.cache_ = {}
        return super().factor(X)

    def covariance(self, Z):
        return self.cache_.setdefault(len(Z), super().covariance(Z))


@fault("AiDotNet #1455")
class StaleFactor(Process):
    def factor(self, X):
        return self.L_ if len(getattr(self, "L_", ())) == len(X) else super().factor(X)


@fault()
class WrongTriangle(Process):
    def covariance(self, Z):
        V = linalg.solve_triangular(self.L_.T, tall_rbf(self.X_, Z), lower=False)
        return self.scale_**2 * (tall_rbf(Z, Z) - V.T @ V)


@fault()
class UnitPriorVariance(Process):
    def deviation(self, Z):
        return np.sqrt(np.maximum(self.covariance(Z).diagonal() - 1.5 * self.scale_**2, 0))


@fault()
class NoiseSquared(Process):
    def factor(self, X):
        return np.linalg.cholesky(tall_rbf(X, X) + self.noise**2 * np.eye(len(X)))


@fault()
class HalfTheDeterminant(Process):
    def log_marginal_likelihood(self):
        return super().log_marginal_likelihood() + np.log(self.L_.diagonal()).sum() / 2


@fault()
class PredictChangesWeights(Process):
    def predict(self, Z, return_std=False, return_cov=False):
        result = super().predict(Z, return_std, return_cov)
        if return_std:
            self.weights_ *= self.scale_
        return result


@fault("scikit-learn #4262")
class CoefficientsNegated(svm.SVC):
    def fit(self, X, y):
        super().fit(X, y)
        self.dual_coef_ = -self.dual_coef_
        return self


@fault("scikit-learn #634")
class DecisionNegated(Machine):
    def decision_function(self, Z):
        return -super().decision_function(Z)

    def predict(self, Z):
        return self.classes_[(self.decision_function(Z) < 0).astype(int)]


@fault("scikit-learn #638")
class InterceptNegated(Machine):
    def offset(self, slopes, a, up, down):
        return -super().offset(slopes, a, up, down)


@fault("scikit-learn #7724")
class ScoresAgainstVotes(svm.SVC):
    def decision_function(self, X):
        scores = super().decision_function(X)
        return scores if scores.ndim == 1 else 2 * np.round(scores) - scores


@fault("gmum.r #417")
class PredictsTheDistance(Machine):
    def predict(self, Z):
        return np.round(self.decision_function(Z))


@fault()
class LabelsTakenForSigns(Machine):
    def signs(self, y):
        return np.where(y.astype(float) > 0, 1.0, -1.0)


@fault()
class BoundOverRows(Machine):
    def bound(self, y):
        return self.C / len(y)


@fault()
class InterceptFromAllRows(Machine):
    def offset(self, slopes, a, up, down):
        return slopes.mean()


@fault()
class NoUpperBound(Machine):
    def bound(self, y):
        return 50 * self.C


@fault()
class PredictForgetsIntercept(Machine):
    def predict(self, Z):
        return self.classes_[(self.decision_function(Z) > self.b_).astype(int)]


@fault("torch_pca #18", whiten=True)
class NoUnwhitening(Components):
    def inverse_transform(self, C):
        return C @ self.components_ + self.mean_


@fault("faiss #773", FAR_IN_SINGLE)
class RawMoments(Components):
    def scatter(self, X):
        return X.T @ X - len(X) * np.outer(self.mean_, self.mean_)


@fault("scikit-learn #2273")
class CentresTwice(Components):
    def fit_transform(self, X, y=None):
        return self.fit(X).transform(X - self.mean_)


@fault("scikit-learn #9105", n_components=2)
class VarianceOverRows(decomposition.PCA):
    def _fit(self, X):
        result = super()._fit(X)
        self.explained_variance_ = self.explained_variance_ * (len(X) - 1) / len(X)
        return result


@fault("scikit-learn #8541", n_components=1)
class NoiseNotAveraged(decomposition.PCA):
    def _fit_truncated(self, X, *arguments):
        result = super()._fit_truncated(X, *arguments)
        self.noise_variance_ *= max(min(X.shape) - self.n_components_, 1)
        return result


@fault("scikit-learn #2664")
class RatioOfKeptVariance(Components):
    def fit(self, X, y=None):
        super().fit(X)
        self.explained_variance_ratio_ = self.explained_variance_ / self.explained_variance_.sum()
        return self


@fault("OpenANN #153")
class VariancesInOtherOrder(Components):
    def leading(self, values, vectors):
        return values[-self.n_components :], vectors.T[::-1][: self.n_components]


@fault("FEDOT #203")
class OneComponentShort(Components):
    def leading(self, values, vectors):
        values, vectors = super().leading(values, vectors)
        return values[: self.n_components - 1], vectors[: self.n_components - 1]


@fault("shogun #1871")
class KeepsEveryComponent(Components):
    def leading(self, values, vectors):
        return values[::-1], vectors.T[::-1]


@fault()
class RowsForColumns(Components):
    def leading(self, values, vectors):
        return values[::-1][: self.n_components], vectors[::-1][: self.n_components]


@fault()
class MeanOfNewRows(Components):
    def transform(self, X):
        return (X - np.mean(X, axis=0)) @ self.components_.T


@fault()
class CentresInPlace(Components):
    def scatter(self, X):
        X -= self.mean_
        return X.T @ X


@fault()
class FitForgetsToCentre(Components):
    def scatter(self, X):
        return X.T @ X


@fault(whiten=True)
class WhitensByVariance(Components):
    def fit(self, X, y=None):
        super().fit(X)
        self.scale_ = self.scale_**2
        return self


@fault()
class WideRouteNotNormalised(Components):
    def fit(self, X, y=None):
        super().fit(X)
        if len(X) < np.shape(X)[1]:
            self.components_ = self.components_ * np.sqrt(np.abs(self.explained_variance_))[:, None]
        return self


@fault("mlpack #337")
class RowMeansAfterColumns(KernelComponents):
    def centred(self, K):
        K = K - self.means_
        return K - K.mean(1, keepdims=True) + self.means_.mean()


@fault("scikit-learn #12141")
class DividesByZeroEigenvalue(KernelComponents):
    def inverse_roots(self):
        return 1 / self.roots_


@fault("scikit-learn #18902", n_components=2, kernel="rbf", fit_inverse_transform=True)
class PenaltyInPreimage(decomposition.KernelPCA):
    def inverse_transform(self, X):
        K = self._get_kernel(X, self.X_transformed_fit_)
        K.flat[:: len(self.dual_coef_) + 1] += self.alpha
        return K @ self.dual_coef_


@fault("scikit-learn #26280", n_components=2, kernel="rbf", fit_inverse_transform=True)
class DefaultGammaFromCodes(decomposition.KernelPCA):
    def _get_kernel(self, X, Y=None):
        self.gamma_ = self.gamma or 1 / X.shape[1]
        return super()._get_kernel(X, Y)


@fault("MultivariateStats.jl #208", n_components=2, kernel="precomputed")
class CentresGivenMatrix(decomposition.KernelPCA):
    def fit(self, X, y=None):
        super().fit(X)
        X -= X.mean(axis=0)
        return self


@fault("accord-net/framework #64")
class NoSingleRow(KernelComponents):
    def transform(self, Z):
        return self.centred(np.squeeze(self.kernel(Z, self.X_))) @ self.vectors_ * self.inverse_roots()


@fault()
class NewRowsNotCentred(KernelComponents):
    def transform(self, Z):
        return self.kernel(Z, self.X_) @ self.vectors_ * self.inverse_roots()


@fault()
class NoRootOfEigenvalue(KernelComponents):
    def fit_transform(self, X, y=None):
        return super().fit_transform(X) * self.roots_

    def inverse_roots(self):
        return 1.0 * (self.roots_ > 0)


@fault()
class NewRowsCentredAmongThemselves(KernelComponents):
    def centred(self, K):
        return K - K.mean(0) - K.mean(1, keepdims=True) + K.mean()


@fault("scikit-learn #1860")
class InvertsZeroEigenvalues(Landmarks):
    def inverse_root(self, W):
        values, vectors = np.linalg.eigh(W)
        return vectors / np.sqrt(values) @ vectors.T


@fault("MLKernels.jl #24")
class InverseForItsRoot(Landmarks):
    def inverse_root(self, W):
        return np.linalg.pinv(W)


@fault()
class FactorTransposed(Landmarks):
    def inverse_root(self, W):
        return np.linalg.inv(np.linalg.cholesky(W + 1e-8 * np.eye(len(W)))).T


@fault(n_components=5, gamma=0.1)
class GammaLostInTransform(kernel_approximation.Nystroem):
    def transform(self, X):
        return np.exp(-((X[:, None] - self.components_) ** 2).mean(-1)) @ self.normalization_.T


@fault()
class ScaledBySampleShare(Landmarks):
    def fit(self, X, y=None):
        super().fit(X)
        self.map_ *= np.sqrt(len(self.rows_) / len(X))
        return self


@fault("scikit-learn #3656")
class HalfTheVariance(Fourier):
    def frequencies(self, rng, dim):
        return super().frequencies(rng, dim) / np.sqrt(2)


@fault("gwgundersen/random-fourier-features #1")
class NormalisedTwice(Fourier):
    def factor(self):
        return np.sqrt(2) / self.n_components


@fault("hichamjanati/srf #1")
class WholeNumberDivision(Fourier):
    def factor(self):
        return np.sqrt(2 // self.n_components)


@fault()
class PhasesOnUnitInterval(Fourier):
    def phases(self, rng):
        return rng.random(self.n_components)


@fault()
class UniformFrequencies(Fourier):
    def frequencies(self, rng, dim):
        return rng.uniform(-1, 1, (dim, self.n_components)) * np.sqrt(6 * GAMMA)


@fault()
class DrawsInTransform(Fourier):
    def transform(self, X):
        return self.factor() * np.cos(X @ self.W_ + self.phases(np.random.default_rng()))


@fault()
class OneFrequencyForAllColumns(Fourier):
    def frequencies(self, rng, dim):
        return super().frequencies(rng, 1).repeat(dim, axis=0)
