"""Jobs on a Dask cluster. Every message passes through the scheduler: see adr/cluster.md."""
