"""The URL detector: parse a link, score its features with boosted trees, apply policies, and give reasons."""
