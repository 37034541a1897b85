"""Numba and LLVM: the only place that knows them. Imported only when a kernel is not in the cache."""
