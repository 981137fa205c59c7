"""Objects on the ground, followed over time. It knows nothing of torch, pixels or ROS."""
