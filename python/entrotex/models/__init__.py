"""The one way to fit and to predict, and the model file."""
