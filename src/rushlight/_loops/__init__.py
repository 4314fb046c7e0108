"""Loop skeletons. Each is given what happens to one element, and knows no operator by name."""
