"""Calibrant's log. It goes to the standard library's `calibrant` logger, silent by default."""

import logging
from functools import partialmethod
from typing import Any

_logger = logging.getLogger("calibrant")
_logger.addHandler(logging.NullHandler())


class Log:
    """structlog is slow to import and a command seldom logs, so it is loaded by the first entry."""

    def __init__(self, **context: object) -> None:
        self._context = context

    def bind(self, **context: object) -> "Log":
        return Log(**self._context | context)

    def _write(self, level: int, event: str, **fields: Any) -> None:
        if _logger.isEnabledFor(level):
            from structlog.stdlib import BoundLogger, ProcessorFormatter

            # Not `get_logger`, whose configuration belongs to whichever program imports Calibrant.
            logger = BoundLogger(_logger, [ProcessorFormatter.wrap_for_formatter], self._context)
            logger.log(level, event, **fields)

    info = partialmethod(_write, logging.INFO)
    warning = partialmethod(_write, logging.WARNING)
    error = partialmethod(_write, logging.ERROR)


log = Log()


def log_as_json(service: str) -> None:
    """One JSON object a line on stderr, from Calibrant and from its libraries alike."""
    import structlog
    from structlog.stdlib import ProcessorFormatter

    def name_service(_logger: Any, _method: str, event: Any) -> Any:
        return {"service": service, **event}

    handler = logging.StreamHandler()
    handler.setFormatter(
        ProcessorFormatter(
            foreign_pre_chain=[structlog.stdlib.add_logger_name],
            processors=[
                ProcessorFormatter.remove_processors_meta,
                name_service,
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                # Tracebacks are rendered without local variables, which could hold a key.
                structlog.processors.format_exc_info,
                structlog.processors.JSONRenderer(),
            ],
        )
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    _logger.setLevel(logging.INFO)
