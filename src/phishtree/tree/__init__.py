"""The fitted model: flat arrays, prediction, a typed view of nodes, and the model file."""
