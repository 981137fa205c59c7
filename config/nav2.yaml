# Merge into Nav2's parameters. The plugin lists are the stock ones with anomaly_layer added. It is
# a layer of its own, so the camera never clears what the lidar marked. See docs/node.md.
# The layer is written out twice because ROS's parser takes no YAML anchors.
local_costmap:
  local_costmap:
    ros__parameters:
      width: 56  # Metres, centred on the vehicle. Points outside are dropped.
      height: 56
      plugins: [voxel_layer, anomaly_layer, inflation_layer]
      anomaly_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # Every point that we send matters, however high the hill that the vehicle is on.
        min_obstacle_height: -10000.0
        max_obstacle_height: 10000.0
        observation_sources: anomalies clearing
        anomalies:
          topic: /suplid/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -10000.0
          max_obstacle_height: 10000.0
          obstacle_max_range: 25.0
          expected_update_rate: 2.0  # Seconds. Nav2 stops if the node is silent for longer.
        clearing:
          topic: /suplid/clearing
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -10000.0
          max_obstacle_height: 10000.0
          raytrace_min_range: 8.0  # The node's clear_from.
          raytrace_max_range: 30.0

global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [static_layer, obstacle_layer, anomaly_layer, inflation_layer]
      anomaly_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # Every point that we send matters, however high the hill that the vehicle is on.
        min_obstacle_height: -10000.0
        max_obstacle_height: 10000.0
        observation_sources: anomalies clearing
        anomalies:
          topic: /suplid/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -10000.0
          max_obstacle_height: 10000.0
          obstacle_max_range: 25.0
          expected_update_rate: 2.0  # Seconds. Nav2 stops if the node is silent for longer.
        clearing:
          topic: /suplid/clearing
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -10000.0
          max_obstacle_height: 10000.0
          raytrace_min_range: 8.0  # The node's clear_from.
          raytrace_max_range: 30.0
