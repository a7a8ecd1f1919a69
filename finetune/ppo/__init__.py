"""Proximal policy optimisation of a joke generator against an identifier."""
