"""From frames to a rolling raster of belt."""
