"""Batched decoding over transformers models."""
