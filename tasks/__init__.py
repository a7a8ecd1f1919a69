"""The benchmark tasks and their starter sets."""
