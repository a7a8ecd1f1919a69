"""Corpora, jokes, puns and their splits."""
