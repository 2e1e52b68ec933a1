"""The default classifier for whole images."""

from entrotex.classifiers.standard import SVM as Auto

__all__ = ["Auto"]
