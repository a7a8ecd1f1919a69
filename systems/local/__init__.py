"""`local/NAME`: checkpoints on this machine."""
