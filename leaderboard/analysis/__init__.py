"""What a board says beyond its table: placements, comparisons, correlations and trends."""
