"""Models that are reached through a server: their faults, their cost, and what they ignore."""
