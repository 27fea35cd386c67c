"""The engine. It knows no model, file or screen.

Read `problem`, `tree`, `strategies/beam` and `engine` first. The engine hands its work to `proposer`,
`scorer` and `tasks`, and is steered by `controls` and `pace`. `run` wraps it all from start to finish.
"""
