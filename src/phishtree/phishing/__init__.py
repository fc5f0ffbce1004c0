"""The UCI study and the URL detector."""
