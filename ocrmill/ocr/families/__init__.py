"""Describes what each vLLM model is sent, and how its replies are parsed."""
