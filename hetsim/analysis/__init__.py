"""Why a run took as long as it did, worked out from its record."""
