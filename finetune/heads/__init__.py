"""Training light heads for `success` on jokes of your own."""
