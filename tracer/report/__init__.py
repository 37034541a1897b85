"""Files, figures and the HTML page. No statistics."""
