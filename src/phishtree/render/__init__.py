"""A fitted model as text, rules, code and pictures."""
