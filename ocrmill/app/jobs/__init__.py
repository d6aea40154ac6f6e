"""Work that outlives a process: the store, and the jobs kept in it."""
