"""Reading rating files, in the shapes that people save them in."""
