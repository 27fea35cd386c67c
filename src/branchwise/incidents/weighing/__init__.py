"""Weighs what the detectors found: how likely each measured change is to be the cause of the symptom."""
