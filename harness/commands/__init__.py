"""The commands of `witbench`, each imported only when it is called."""
