"""The exception that callers caught before the package had a catalog."""


class Overlap(Exception):
    """A booking starts before the one before it has ended."""

    def __init__(self, booking):
        self.booking = booking
