"""From a file to a trained model, and from a model and a file to answers: what every front shares."""
