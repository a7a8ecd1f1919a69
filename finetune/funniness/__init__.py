"""Training the predictor behind `funniness`."""
