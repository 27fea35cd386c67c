"""The engine. It knows no model, file or screen.

Read `problem`, `tree`, `engine` and `strategies/beam` first; `run` wraps them from start to finish.
"""
