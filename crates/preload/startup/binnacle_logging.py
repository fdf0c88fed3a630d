"""Keeps the agent from silencing an application's log.

The agent adds a handler to the root logger. Python, Flask and others write to standard error only while there is none,
so warnings and tracebacks would vanish from the container's log. So the handler gets its records without being listed.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


def send_records_to(handlers: list) -> None:
    """Gives some handlers each record that reaches the root logger."""
    import logging

    call_handlers = logging.Logger.callHandlers

    def call_with_agent(logger, record):
        call_handlers(logger, record)
        while logger.propagate and logger.parent:
            logger = logger.parent
        for handler in handlers:
            if logger is logging.root and record.levelno >= handler.level:
                handler.handle(record)

    logging.Logger.callHandlers = call_with_agent  # type: ignore[assignment]


@contextmanager
def handlers_hidden() -> Iterator[None]:
    """Takes the handlers that the agent adds in the code inside off the root logger. If it fails, they get nothing."""
    import logging

    try:
        yield
    finally:
        added = [handler for handler in logging.root.handlers if type(handler).__module__.startswith("opentelemetry.")]
        for handler in added:
            logging.root.removeHandler(handler)
    if added:
        send_records_to(added)
