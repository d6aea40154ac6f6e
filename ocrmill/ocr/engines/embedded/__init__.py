"""The engine that reads on the CPU, in worker processes."""
