"""What Numba kernels are built from: ragged arrays, hashing, heaps and threads."""
