"""The same beam search on several engines. `../engine.py` times them."""
