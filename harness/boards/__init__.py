"""Leaderboards: ranks, controls, tables and the page."""
