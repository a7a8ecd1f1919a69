"""Training and comparing joke identifiers."""
