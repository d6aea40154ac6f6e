"""Tables: those that are ruled into cells, and those that white space divides."""
