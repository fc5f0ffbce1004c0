"""The web page and its API: a thin front on the functions that the command line calls."""
