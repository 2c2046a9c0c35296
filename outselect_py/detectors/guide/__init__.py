"""Learn from answers which rows are real outliers."""
