"""The Detector: one frame in, one result out, with no memory of other frames."""
