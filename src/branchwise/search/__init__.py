"""The search engine. It has no knowledge of models, files or output.

Read `problem`, `tree`, `strategies/beam` and `engine` first. The engine calls the problem's functions through
`proposer`, `scorer` and `node_tasks`, and consults `controls` and `deadline`. `run` takes a search from its
start to a stored result.
"""
