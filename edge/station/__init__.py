"""All that a person can do: the one API under the command line, the pages and the library."""
