"""Shapes, the trees over them, and finding what a ray hits."""
