"""The operators, in a folder for each subject."""
