"""The engine: activities that share resources, on SimPy's clock."""
