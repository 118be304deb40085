"""Making the neural predictors."""
