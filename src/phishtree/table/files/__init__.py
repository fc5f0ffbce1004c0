"""Tables in files: one reader for every format, and one writer."""
