"""What hardware looks like once loaded, whatever file it came from."""
