"""The features that are compiled only for scenes that have them."""

from tracer.lanes import Switch

GAPS, MEDIA, MOTION = map(Switch, ("gaps", "media", "motion"))
