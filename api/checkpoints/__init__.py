"""Checkpoints, as plain safetensors files."""

from gradtape.checkpoints.reading import *
