"""Structured logs on standard error: JSON for a collector, columns for a terminal."""

import logging
import sys
import traceback
from contextlib import suppress

import structlog
from structlog.typing import EventDict, WrappedLogger


class _Lines:
    def write(self, line: str) -> None:
        """A line that cannot be written, as on a full disk, must not end the work that logs it."""
        with suppress(OSError):
            sys.stderr.write(f"{line}\n")

    debug = info = warning = error = exception = write


def configure(level: str) -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _where_it_was_raised,
        structlog.dev.ConsoleRenderer()
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer(),
    ]
    structlog.configure(
        processors=shared,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Lines(),
    )
    # Libraries log requests and bodies below a warning, so they stay there at any level of ours.
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=[_from_a_library, *shared]))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)


def _from_a_library(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    """Keeps the message's template and drops its values, which a library may fill with anything."""
    record = event["_record"]
    # A message without values may have had them filled in already. Its place says what it was.
    template = str(record.msg).partition("\n")[0] if record.args else "a library's message"
    place, error = f"{record.pathname}:{record.lineno}", event.get("exc_info")
    return {"event": template, "logger": record.name, "at": place, "exc_info": error}


def _where_it_was_raised(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    """An exception's text can quote a secret or someone's words. Its type and frames cannot."""
    given = event.pop("exc_info", None)
    error = sys.exception() if given is True else given[1] if isinstance(given, tuple) else given
    if isinstance(error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)[-12:]
        event["exception"] = type(error).__name__
        event["frames"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
    return event
