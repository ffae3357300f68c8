"""One JSON object a line on stderr, from Calibrant and from its libraries alike."""

import logging
import sys
from typing import Any

import structlog
from structlog.typing import Processor


def log_as_json(service: str) -> None:
    def name_service(_logger: Any, _method: str, event: Any) -> Any:
        return {"service": service, **event}

    stamps: list[Processor] = [
        name_service,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    # Tracebacks are rendered without local variables, which could hold a key.
    rendering: list[Processor] = [
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
    ]
    structlog.configure(
        processors=[*stamps, *rendering],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*stamps, structlog.stdlib.add_logger_name],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *rendering],
        )
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)


def log_nothing() -> None:
    """For commands, whose results and errors say all that a person needs."""
    structlog.configure(processors=[], logger_factory=structlog.ReturnLoggerFactory())
    logging.basicConfig(handlers=[logging.NullHandler()], force=True)
