"""Learn tables and Dask frames without scoring them, in this process or on a cluster."""
