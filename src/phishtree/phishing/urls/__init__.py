"""The URL detector: links -> marked parts -> signals -> boosted trees -> a verdict with reasons."""
