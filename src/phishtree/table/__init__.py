"""Files and frames become typed columns."""
