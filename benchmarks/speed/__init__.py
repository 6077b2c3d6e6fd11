"""The figures of docs/evidence.md. They need Linux, whose /proc gives a process's peak memory."""
