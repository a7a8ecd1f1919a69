"""Training the joke model behind `wit` and `success`."""
