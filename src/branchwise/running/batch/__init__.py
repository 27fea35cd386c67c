"""Many runs under one total budget, in this process or over a Dask cluster."""
