"""Feature contributions to sentences that explain a verdict."""
