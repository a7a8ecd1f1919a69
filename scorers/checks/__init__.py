"""The checks of form, some of which are scorers too."""
