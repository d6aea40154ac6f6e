"""A server's durable jobs: accepting, running and following them, and writing their results."""
