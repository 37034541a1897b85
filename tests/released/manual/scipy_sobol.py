from scipy.stats import qmc


def points(n, dimensions, rng):
    return qmc.Sobol(dimensions, seed=rng).random_base2((n - 1).bit_length())[:n]
