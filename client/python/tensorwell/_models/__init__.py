"""New values for the tensors of a model in memory."""
