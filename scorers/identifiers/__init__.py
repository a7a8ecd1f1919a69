"""Joke identifiers."""
