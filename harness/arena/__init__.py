"""A grader's votes, system against system."""
