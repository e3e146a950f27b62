"""Everything that runs on the belt."""
