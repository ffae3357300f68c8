"""Calibrant's log. It goes to the standard library's `calibrant` logger, silent by default."""

import logging
from typing import Any

import structlog
from structlog.stdlib import BoundLogger, ProcessorFormatter

_logger = logging.getLogger("calibrant")
_logger.addHandler(logging.NullHandler())
# Not `structlog.get_logger`, whose configuration belongs to whichever program imports Calibrant.
log = BoundLogger(
    _logger, [structlog.stdlib.filter_by_level, ProcessorFormatter.wrap_for_formatter], {}
)


def log_as_json(service: str) -> None:
    """One JSON object a line on stderr, from Calibrant and from its libraries alike."""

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
