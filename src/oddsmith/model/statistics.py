"""What an unpenalised fit keeps, so that its summary needs no rows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Statistics:
    deviance: float
