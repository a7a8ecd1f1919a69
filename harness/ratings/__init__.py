"""People's ratings: collecting, storing and analysing them."""
