"""Model providers and solvers."""
