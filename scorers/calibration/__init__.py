"""What the scorers are worth, against people and against the controls."""
