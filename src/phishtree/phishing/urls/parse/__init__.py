"""Text to a normalised link, and a link to the spans of its parts."""
