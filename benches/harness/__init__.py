"""What the benchmark commands share. It needs only the standard library, and travels with the hardware check."""
