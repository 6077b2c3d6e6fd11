"""The checksum that stands for a bundle or a kit, as people compare it."""

# 128 bits: few enough to read out over the telephone, and too many to forge.
DIGITS = 32


def to_read_out(identity: str) -> str:
    return " ".join(identity[start : start + 4] for start in range(0, DIGITS, 4))
