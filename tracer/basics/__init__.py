"""The ground floor: errors, files, clocks and validation. It knows nothing of rendering."""
