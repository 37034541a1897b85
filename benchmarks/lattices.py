"""Search for the generating vectors of `pathlattice`, and write its table. It takes about five minutes.

The variance of a shifted lattice is the power of the integrand at the frequencies that the lattice aliases to
zero (Sloan and Joe 1994; L'Ecuyer and Lemieux 2000). So:

1. Render the built-in scenes with random lattices. Bin k of the Fourier transform of a pixel's samples holds
   the power of all frequencies h with h . z = k.
2. Fit each scene's spectrum to those bins, as a sum of products of shapes, one for each pair of dimensions.
3. For each count, lower the geometric mean of the predicted variances, a pair of components at a time.
4. The fit misses detail, so at the commonest counts render with several such vectors, and keep the best.

A new table changes the sampler's points: raise its `edition`.
"""

import argparse
import itertools
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from tracer.analysis.metrics import grey, relative_weights
from tracer.engine.renderer import Renderer
from tracer.engine.request import Hardware
from tracer.samplers.base import Randomisation
from tracer.samplers.layouts import PAIRED
from tracer.samplers.pathlattice import JOINT_DIMENSIONS, VECTORS, path_lattice
from tracer.scene.staging import staged
from tracer.transport.dimensions import Effects, places_in_use, sampling_for

SCENES = ("cornell", "shadows", "focus", "glossy", "cup", "billiards", "sunbeams", "showpiece")
SIDE, STRIDE, CAP = 96, 5, 30
PROBES, PROBE_COUNT = 70, 251
PAIRS, SHALLOW_PAIRS, SHAPES = JOINT_DIMENSIONS // 2, 8, 18
ONE = PAIRS * SHAPES
"""A term is four rows of a `table`, which are multiplied. This row is all ones."""
FIT_ROUNDS, NEW_TERMS, SIGNIFICANT = 12, 25, 3
PLANAR_LATTICES, MULTIPLIERS = 16, 64
COUNTS = (*range(64, 257), 512, 1024, 2048, 4096)
"""Smaller lattices have too few frequencies to go round, and measure no better than padding."""
FINALISTS = {64: 32, 256: 32}
SAMPLES_PER_ROUND = 2048
"""For each pixel, shared among the vectors that are left."""


class Subject:
    """Some pixels of a scene, whose samples are capped and taken relative to the pixel."""

    def __init__(self, name: str, rng: np.random.Generator) -> None:
        self.scene, self._rng = staged(name, {"size": (SIDE, SIDE), "filter": "box"}), rng
        self._renderer = Renderer(self.scene, Hardware(threads=1))
        mean = self._raw([], 256).mean(axis=1, keepdims=True)
        self._cap, self._scale = CAP * np.maximum(mean, max(mean.mean(), 0.1)), relative_weights(mean) ** 0.5

    def _raw(self, vector: list[int], count: int) -> np.ndarray:
        replicate = Randomisation(path_lattice(vector, count), *self._rng.integers(1 << 32, size=2))
        sampling = sampling_for(self.scene, PAIRED, replicate)
        return grey(self._renderer.samples_of([sampling], count, np.arange(0, SIDE * SIDE, STRIDE))[0])

    def samples(self, vector: list[int], count: int) -> np.ndarray:
        return np.minimum(self._raw(vector, count), self._cap) * self._scale

    def probe(self) -> np.ndarray:
        """A row for each random lattice: its vector, and then its bins from 1 on."""
        rows = []
        for vector in self._rng.integers(1, PROBE_COUNT, (PROBES, JOINT_DIMENSIONS)).tolist():
            power = abs(np.fft.rfft(self.samples(vector, PROBE_COUNT))[:, 1:]) ** 2
            rows.append([*vector, *power.mean(axis=0) / PROBE_COUNT])
        return np.array(rows)

    def pairs_in_use(self) -> list[int]:
        starts = places_in_use(PAIRED, Effects.of(self.scene), self.scene.max_depth).values()
        return sorted({start // 2 for start in starts if start < JOINT_DIMENSIONS})


def shapes(pairs: np.ndarray, count: int) -> np.ndarray:
    """Autocorrelations with no negative power, coarse ones first, in the shape (pairs, SHAPES, points).

    They are even, so half of the lattice's points are enough.
    """
    u = pairs.T[..., None] * np.arange(count // 2 + 1) % count / count
    u = np.minimum(u, 1 - u).astype(np.float32)
    wave, second_wave, step = np.cos(2 * np.pi * u), np.cos(4 * np.pi * u), 6 * u * (u - 1) + 1
    tail = step - wave * (6 / np.pi**2)
    far_tail = tail - second_wave * (1.5 / np.pi**2)
    # Askey's function has the spectrum of a picture with edges, and with features of about this size.
    large, small, tiny = (
        np.maximum(1 - np.hypot(*u) / size, 0) ** 2 - np.pi * size**2 / 6 for size in (0.5, 0.2, 0.07)
    )
    coarse = [*step, large, small, *wave, wave.prod(axis=0), step.prod(axis=0), *tail, *second_wave]
    fine = [wave[0] * tail[1], tail[0] * wave[1], tiny, *far_tail, tail.prod(axis=0)]
    return np.stack([*coarse, *fine], axis=1)


def table(pair_shapes: np.ndarray) -> np.ndarray:
    return np.vstack([*pair_shapes, np.ones_like(pair_shapes[0, :1])])


def multiplicities(count: int) -> np.ndarray:
    return np.where(2 * np.arange(count // 2 + 1) % count, 2, 1).astype(np.float32)


def possible_terms(pairs: list[int]) -> np.ndarray:
    """A term of more pairs, or of deeper ones, may take fewer shapes. The last term is white noise."""
    terms = []
    for order in 1, 2, 3, 4:
        for joined in itertools.combinations(pairs, order):
            is_deep = joined[-1] >= SHALLOW_PAIRS
            is_early = len(pairs) < 7 or (joined[0] == 0 and joined[-1] < 7)
            in_three = range(6 if is_early else 4)
            choices = (
                (range(SHAPES), range(4), [2], []) if is_deep else (range(SHAPES), range(15), in_three, [2])
            )
            for chosen in itertools.product(choices[order - 1], repeat=order):
                terms.append([*(np.array(joined) * SHAPES + chosen), *[ONE] * (4 - order)])
    return np.array([*terms, [ONE] * 4])


class Spectrum(NamedTuple):
    terms: np.ndarray
    weights: np.ndarray
    white: float


def _weights(features: np.ndarray, power: np.ndarray, expected: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """By least squares, with none negative. The noise of a bin is in proportion to its power."""
    relative, weights = (features[:, kept] / expected[:, None]).astype(float), np.zeros(len(kept), np.float32)
    root = cholesky(relative.T @ relative + 1e-6 * np.eye(kept.sum()))
    target = solve_triangular(root, relative.T @ (power / expected), trans="T")
    weights[kept] = nnls(root, target, maxiter=50_000)[0]
    return weights


def fitted(probes: np.ndarray, pairs: list[int]) -> Spectrum:
    """Start with coarse terms of one or two pairs, and add those that the residual calls for."""
    vectors, power = probes[:, :JOINT_DIMENSIONS].astype(int), probes[:, JOINT_DIMENSIONS:].ravel()
    power, terms, index = (
        (power / power.mean()).astype(np.float32),
        possible_terms(pairs),
        np.arange(PROBE_COUNT // 2 + 1),
    )
    transform = np.cos(2 * np.pi * np.outer(index[1:], index) / PROBE_COUNT) * multiplicities(PROBE_COUNT)
    tables = (table(shapes(vector.reshape(-1, 2), PROBE_COUNT)) for vector in vectors)
    features = np.vstack([transform.astype(np.float32) @ rows[terms].prod(axis=1).T for rows in tables])
    features[:, -1] = 1
    orders = (terms != ONE).sum(axis=1)
    kept = (orders < 2) | ((orders == 2) & (terms % SHAPES < 3).all(axis=1))
    expected = features @ _weights(features, power, power, kept)
    directions = features / expected[:, None]
    white = directions[:, -1] / np.linalg.norm(directions[:, -1])
    directions = directions[:, :-1] - np.outer(white, white @ directions[:, :-1])
    directions /= np.linalg.norm(directions, axis=0)
    for _ in range(FIT_ROUNDS):
        weights = _weights(features, power, expected, kept)
        residual = (power - features @ weights) / expected
        scores = residual @ directions / residual.std()
        best, kept = np.argsort(-scores)[:NEW_TERMS], (weights > 0) | (orders == 0)
        kept[best[scores[best] > SIGNIFICANT]] = True
    used = np.flatnonzero(weights[:-1])
    return Spectrum(terms[used], weights[used], weights[-1])


class Model:
    """The spectra of all scenes, over one list of terms."""

    def __init__(self, spectra: list[Spectrum]) -> None:
        self.terms, places = np.unique(np.vstack([s.terms for s in spectra]), axis=0, return_inverse=True)
        scenes = np.repeat(range(len(spectra)), [len(s.terms) for s in spectra])
        self.weights = np.zeros((len(spectra), len(self.terms)), np.float32)
        self.weights[scenes, places.ravel()] = np.concatenate([s.weights for s in spectra])
        self.white = np.array([s.white for s in spectra])
        self._by_pair = [self._terms_with(pair) for pair in range(PAIRS)]

    def _terms_with(self, pair: int) -> tuple[np.ndarray, np.ndarray]:
        """Their other factors, and their weights for each scene and each shape of this pair."""
        is_own = self.terms // SHAPES == pair
        rows, has_shape = is_own.any(axis=1), self.terms[is_own] % SHAPES == np.arange(SHAPES)[:, None]
        others = self.terms[~is_own & rows[:, None]].reshape(-1, 3)
        return others, (self.weights[:, None, rows] * has_shape).reshape(-1, len(others))

    def variances(self, rows: np.ndarray, count: int) -> np.ndarray:
        return self.weights @ (rows[self.terms].prod(axis=1) @ multiplicities(count)) + self.white

    def slopes(self, rows: np.ndarray, pair: int) -> np.ndarray:
        """Each scene's variance is linear in the shapes of one pair."""
        others, weights = self._by_pair[pair]
        return (weights @ rows[others].prod(axis=1)).reshape(len(self.white), -1)


class Search:
    """At one count. Each pair of components is a good planar lattice, taken in some order."""

    def __init__(self, model: Model, count: int, rng: np.random.Generator) -> None:
        self._model, self._count, self._rng = model, count, rng
        steps = range(1, count // 2 + 1)
        units = [step for step in steps if math.gcd(step, count) == 1]
        planar = np.array([(1, step) for step in steps] + [(step, 1) for step in steps if step not in units])
        aliasing = shapes(planar, count)[:, :4].sum(axis=1) @ multiplicities(count)
        best = planar[np.argsort(aliasing, kind="stable")[:PLANAR_LATTICES]]
        self._pairs = np.vstack([best * unit % count for unit in rng.permutation(units)[:MULTIPLIERS]])
        self._shapes = shapes(self._pairs, count)
        self._weighted = (self._shapes * multiplicities(count)).reshape(len(self._pairs), -1)

    def _descended(self, choice: np.ndarray) -> tuple[float, list[int]]:
        rows = table(self._shapes[choice])
        variances = self._model.variances(rows, self._count)
        for _ in range(8):
            before = choice.copy()
            for pair in self._rng.permutation(PAIRS):
                predicted = self._weighted @ self._model.slopes(rows, pair).T
                predicted += variances - predicted[choice[pair]]
                costs = np.log(np.maximum(predicted, 1e-12)).mean(axis=1)
                choice[pair] = best = costs.argmin()
                variances, rows[pair * SHAPES : (pair + 1) * SHAPES] = predicted[best], self._shapes[best]
            if (choice == before).all():
                break
        return costs[best], choice.tolist()

    def vector(self, restarts: int) -> list[int]:
        """Descend, and then again with some of the best vector's pairs drawn anew."""
        best = self._descended(self._rng.integers(len(self._pairs), size=PAIRS))
        for _ in range(restarts):
            is_new = self._rng.random(PAIRS) < self._rng.uniform(0.2, 0.9)
            start = np.where(is_new, self._rng.integers(len(self._pairs), size=PAIRS), best[1])
            best = min(best, self._descended(start))
        return list(self._pairs[best[1]].ravel().tolist())


def winner(vectors: list[list[int]], count: int, subjects: list[Subject]) -> list[int]:
    """By successive halving (Karnin et al. 2013). Errors are taken from the mean of all renders."""
    images: list[list[list[np.ndarray]]] = [[] for _ in vectors]
    left = list(range(len(vectors)))
    while len(left) > 1:
        for n in left * max(SAMPLES_PER_ROUND // (count * len(left)), 1):
            images[n].append([subject.samples(vectors[n], count).mean(axis=1) for subject in subjects])
        truth = np.concatenate(images).mean(axis=0)
        costs = {n: np.log(np.square(images[n] - truth).mean(axis=(0, 2))).mean() for n in left}
        print(count, np.exp(np.sort([*costs.values()]) - min(costs.values())).round(2), flush=True)
        left = sorted(left, key=costs.__getitem__)[: len(left) // 2]
    return vectors[left[0]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--probes", type=Path, help="a .npy file that keeps step 1 between runs")
    kept, rng = parser.parse_args().probes, np.random.default_rng(0)
    subjects = [Subject(name, rng) for name in SCENES]
    probes = np.load(kept) if kept and kept.exists() else np.array([s.probe() for s in subjects])
    if kept:
        np.save(kept, probes)
    model = Model([fitted(rows, s.pairs_in_use()) for rows, s in zip(probes, subjects, strict=True)])
    with VECTORS.open("w", buffering=1) as file:
        print("# Made by benchmarks/lattices.py. Each line is a count and its generating vector.", file=file)
        for count in COUNTS:
            search = Search(model, count, np.random.default_rng(count))
            vectors = [search.vector(restarts=6) for _ in range(FINALISTS.get(count, 1))]
            print(count, *winner(vectors, count, subjects), file=file)


if __name__ == "__main__":
    main()
