"""Sequences in parts: chunks that a `Carry` continues, and shards that ranks hold."""
