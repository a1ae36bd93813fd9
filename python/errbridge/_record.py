"""Stored pickles name `errbridge._record.CauseText`."""

from errbridge._bridge.record import CauseText

__all__ = ["CauseText"]
