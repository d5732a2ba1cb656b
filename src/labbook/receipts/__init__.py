"""What a run was given and how it ended. This module only reads; running a command is in the modules beside it."""

from labbook.receipts.details import Code, Ending, Fingerprint, LaunchDetails, Log, Output, ReceiptDetails
from labbook.receipts.views import RunReceipt, UnfinishedRun, receipt_of, unfinished_runs

__all__ = [
    "Code",
    "Ending",
    "Fingerprint",
    "LaunchDetails",
    "Log",
    "Output",
    "ReceiptDetails",
    "RunReceipt",
    "UnfinishedRun",
    "receipt_of",
    "unfinished_runs",
]
