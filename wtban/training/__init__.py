"""What a saved model remembers of its training data, without holding any of it."""
