"""Lights: choosing one, sampling a direction towards it, and the pdf of having done so."""
