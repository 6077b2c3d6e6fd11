"""The figures of docs/speed.md. They need Linux, whose /proc gives a process's peak memory."""
