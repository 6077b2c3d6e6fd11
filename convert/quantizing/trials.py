"""What each quantization of a model gave. Reports read it, so it needs no TensorFlow."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    """`agreement` is the share of the original's answers that were kept."""

    agreement: float
    passed: bool
    finding: str


@dataclass(frozen=True)
class SchemeTrial:
    scheme: str
    check: Check
    size_mb: float
    latency_ms: float
