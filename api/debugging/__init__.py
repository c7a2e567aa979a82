"""Blocks that watch each op as it runs: to find a NaN, to log, or to time."""

from gradtape.debugging.anomaly import AnomalyError, detect_anomaly
from gradtape.debugging.logs import log_ops
from gradtape.debugging.profiling import Profile, profile

__all__ = ["AnomalyError", "Profile", "detect_anomaly", "log_ops", "profile"]
