"""The scorers of translations."""
