"""The jobs that join images, features and classifiers."""
