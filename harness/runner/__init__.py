"""Plan a spec's tasks, and run them in local processes or on Dask."""
