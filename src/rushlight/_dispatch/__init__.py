"""What defines an operator, and the slow path that its unusual calls take."""
