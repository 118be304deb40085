"""The refusal that a sweep records and carries on from."""

from tisim.core.errors import InputError


class InvalidCombination(InputError):
    """Values that are each in range, but describe no link together."""
