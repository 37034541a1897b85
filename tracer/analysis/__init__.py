"""Statistics: metrics, intervals and point-set measures. No drawing."""
