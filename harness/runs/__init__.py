"""Running a system on a task, and reading, reusing and rescoring the logs of that."""
