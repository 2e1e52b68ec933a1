"""Features as scikit-learn transformers: many images in, a named table out."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
