"""Steps that turn images into tables, and scale them."""
