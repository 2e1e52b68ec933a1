"""The parameter study: every setting of each feature, at each scale, with each classifier."""
