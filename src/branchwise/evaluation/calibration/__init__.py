"""Fits a model's profile to labelled runs."""

from branchwise.evaluation.calibration.api import calibrate, calibrate_async
from branchwise.evaluation.calibration.report import Calibration

__all__ = ["Calibration", "calibrate", "calibrate_async"]
