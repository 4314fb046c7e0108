"""The skeletons for processors: explicit vectors inside the tiles that the core hands out."""
