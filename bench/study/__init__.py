"""What is to be done: the options, and the description of a study that follows from them."""
