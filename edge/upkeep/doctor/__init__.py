"""What `edge-screen doctor` checks. Each finding that is not `ok` carries its remedy."""
