"""What an Observation gives as ROS messages, for the node and for bags written without ROS."""
