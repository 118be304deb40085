"""Haptic traces: reading, generating and naming them."""
