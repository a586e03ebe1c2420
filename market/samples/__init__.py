"""The sample prices that every workspace has. README.md gives their sources."""

from market.samples.catalogue import SAMPLES, Sample

__all__ = ["SAMPLES", "Sample"]
