"""Offline tools: simulator, training, export and benchmarks."""
