"""What entrotex raises and warns with."""


class EntrotexError(ValueError):
    """Input that entrotex cannot use. The message names the input and the cause."""


class ParameterError(EntrotexError):
    """A parameter, a name or a SPEC is not valid."""


class ImageError(EntrotexError):
    """An image or a mask cannot be read or measured.

    Attributes
    ----------
    reason : str
        The cause, without the image's place in its batch.
    index : int or None
        That place, so that a caller who knows the file can name it instead.
    """

    def __init__(self, reason: str, index: int | None = None) -> None:
        super().__init__(reason, index)
        self.reason = reason
        self.index = index

    def __str__(self) -> str:
        return self.reason if self.index is None else f"image {self.index}: {self.reason}"


class DatasetError(EntrotexError):
    """A data set cannot be loaded, split or learned from."""


class PluginError(EntrotexError):
    """A plugin cannot be loaded, or breaks its contract."""


class ModelError(EntrotexError):
    """A model or rule-base file cannot be loaded or applied."""


class EntrotexWarning(UserWarning):
    """A result needs the user's attention, such as an undefined value."""


class CountWarning(EntrotexWarning):
    """A warning that counts samples, and so recurs with other numbers for each batch of them."""
