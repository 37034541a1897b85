"""Thin commands over the public API. Each imports what it needs only when it runs."""
