"""What etymon raises, and warns of."""

import errno
import sys
import warnings
from collections.abc import Callable


class Error(Exception):
    """Nothing could be done. `subject` is the file or option at fault, and `cause` says why."""

    subject = ""
    cause = ""


class MissingFileError(Error, FileNotFoundError):
    """A file or folder is not there."""


class InternalError(Error):
    """A bug in etymon. Later calls are not affected."""


class InputWarning(UserWarning):
    """An input failed, was passed over or is damaged, and the rest were done."""


def _exception(message: str, subject: str, cause: str) -> Error:
    is_missing = cause.endswith(f"(os error {errno.ENOENT})")
    error = MissingFileError(message) if is_missing else Error(message)
    error.subject, error.cause = subject, cause
    return error


def _report(
    notes: list[str],
    failures: list[Error],
    any_done: bool,
    on_error: Callable[[Error], object] | None,
) -> None:
    """Raises where the command would exit with 2, and warns where it would write a message."""
    for note in notes:
        _warn(note)
    if on_error is not None:
        for failure in failures:
            on_error(failure)
        return
    for failure in failures if any_done else failures[1:]:
        _warn(str(failure))
    if failures and not any_done:
        raise failures[0]


def _warn(message: str) -> None:
    """Points at the caller's line, however deep in this package the call has gone."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, InputWarning, stacklevel=level)
