"""Single pictures: as arrays, as files and as ROS messages."""
