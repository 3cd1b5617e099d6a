"""Scenarios: what is to run, on which platform."""
