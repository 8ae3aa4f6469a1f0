"""One projection matrix, learned from the gradients of an ensemble of teachers."""
