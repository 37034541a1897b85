"""Readers for the meshes and pictures that scenes refer to."""
