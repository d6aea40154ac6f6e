"""The ways in: settings, the service, HTTP, the command line and jobs."""
