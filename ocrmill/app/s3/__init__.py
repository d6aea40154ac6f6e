"""Talks to S3, for runs and for replicas."""
