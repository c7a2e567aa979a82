"""Ops that run a traced function: over a batch, in a loop, or twice. Transforms stand on them."""
