"""Fits the classifier that tells a chat model's talk from its answer."""
