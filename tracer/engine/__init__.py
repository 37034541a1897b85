"""Cuts a render into work units, runs them, and merges them in a fixed order."""
