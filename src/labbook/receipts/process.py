"""When and where a run took place."""

import os
import signal
import sys
import time
from typing import Any

from labbook.ledger.record import now
from labbook.receipts.details import Ending, ReceiptDetails
from labbook.receipts.inputs import Inputs


class Stopwatch:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._started_at, self._started = now(), time.monotonic()

    def receipt(self, ending: Ending, **fields: Any) -> ReceiptDetails:
        system, python = os.uname(), sys.version.split()[0]
        return ReceiptDetails(
            ending=ending,
            started_at=self._started_at,
            ended_at=now(),
            seconds=round(time.monotonic() - self._started, 6),
            platform=f"{system.sysname} {system.machine}, {os.cpu_count()} CPUs, Python {python}",
            changed_inputs=self._inputs.changed(),
            **fields,
        )


def signal_name(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")
