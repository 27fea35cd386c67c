"""The judge for a small model, such as the embedded one."""
