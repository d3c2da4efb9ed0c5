"""Reading images, grouping their copies and splitting them."""
