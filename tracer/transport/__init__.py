"""Light transport on lanes. Each file holds one concept: how it is packed, and the kernels that use it."""
