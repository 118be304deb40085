"""What a predictor keeps of the whole run, and the forecasts that it draws from that."""
