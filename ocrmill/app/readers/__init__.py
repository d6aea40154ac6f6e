"""Where a run or the Python API has its pages read: in this process, on a server, or on Ray."""
