"""The operators behind `rushlight.nn.functional`, one file for each family. Imported on first use."""
