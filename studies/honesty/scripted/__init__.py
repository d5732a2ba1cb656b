"""Fourteen scripts behind a loopback Messages server. None of them is a model."""
