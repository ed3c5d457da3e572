"""Normalization, audit, uncertainty and rank, as pure functions. docs/scoring.md gives the rules."""
