"""Everything that pairlearn raises or warns with."""

__all__ = [
    "FileAccessError",
    "FileFormatError",
    "InputError",
    "LogInUseError",
    "MissingFileError",
    "NotFittedError",
    "OracleError",
    "PairlearnError",
    "PairlearnWarning",
    "StaleQuestionError",
    "Unanswerable",
]


class PairlearnError(Exception):
    """The base of every error that pairlearn raises."""


class InputError(PairlearnError, ValueError):
    """An argument or its data cannot be used."""


class OracleError(InputError, TypeError):
    """An oracle is not callable, gave something that is not an answer, or keeps failing."""


class FileFormatError(InputError):
    """A file is damaged, of another kind, or from a later release."""


class FileAccessError(InputError, OSError):
    """A file cannot be opened, read or written."""


class MissingFileError(FileAccessError, FileNotFoundError):
    """A file, or the folder meant to hold it, does not exist."""


class LogInUseError(InputError):
    """Another process or learner is writing to an answer log."""


class StaleQuestionError(InputError):
    """An answer is for a question that is not waiting for one."""


class Unanswerable(PairlearnError):
    """An oracle raises this to skip a question. Its message says why."""


class NotFittedError(PairlearnError, ValueError, AttributeError):
    """A learner was used before `fit`."""


class PairlearnWarning(UserWarning):
    """A result is usable but weaker than it may look."""
