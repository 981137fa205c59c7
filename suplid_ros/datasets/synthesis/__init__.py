"""Training views: scenes of normal driving, relit and with things pasted into them."""
