"""Running steps on a platform."""
