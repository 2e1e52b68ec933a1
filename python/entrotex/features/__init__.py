"""Features as scikit-learn transformers: many images in, a named table out."""
