"""Results and platforms as text, tables and pictures."""
