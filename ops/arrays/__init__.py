"""Ops that make arrays, and that move or pick their elements."""
