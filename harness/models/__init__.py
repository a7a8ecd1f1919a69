"""Finding models, what a checkpoint says of itself, and where it computes."""
