"""Prints a benchmark's measurements against its targets."""

Target = tuple[str, float, float]  # (name, measured value, upper limit)


def report(targets: list[Target]) -> int:
    """Prints each with its verdict. Returns the exit status, which is 1 if any was missed."""
    print("\n| Target | Measured | At most | |\n|---|--:|--:|---|")
    for name, measured, most in targets:
        print(f"| {name} | {measured:.3f} | {most:g} | {'met' if measured <= most else 'MISSED'} |")
    return int(any(measured > most for _, measured, most in targets))
