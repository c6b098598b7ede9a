"""Long work: a row in the jobs table, run by this process or by a worker."""
