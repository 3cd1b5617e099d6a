"""Studies: one scenario run at many points."""
