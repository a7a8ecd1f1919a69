"""Cleaning joke files and giving them topics, after FunLMs, Appendix A."""
