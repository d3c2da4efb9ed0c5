"""The product's own benchmarks."""
