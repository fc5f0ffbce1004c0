"""The only code that knows Dask."""
