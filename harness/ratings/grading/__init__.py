"""Asking a language model which of two texts is the better one."""
