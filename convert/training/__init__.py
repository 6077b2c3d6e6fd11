"""Training a recipe's finder and members, in a folder from which the run can be resumed."""
