"""Checkpoints, as plain safetensors files."""

from gradtape.checkpoints.reading import *
from gradtape.checkpoints.restoring import *
from gradtape.checkpoints.saving import *
