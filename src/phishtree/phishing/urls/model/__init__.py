"""Features to a score by the boosted trees, and a score to a calibrated probability."""
