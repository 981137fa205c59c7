# Every parameter at its default. docs/node.md says what each means.
/**:
  ros__parameters:
    k: 400
    m: 400
    N: 0
    coreset_file: ""
    model: ""
    backbone: ""
    confidence: auto
    guidance: auto
    superpixels: grid
    refine: -1
    outlier_share: -1.0
    far_share: -1.0
    threshold: 0.0
    grow: 0.0
    min_area: 64
    ignore_mask: ""
    road_polygon: ""
    input_size: 0
    device: auto
    image_transport: auto
    reliability: auto
    autostart: true
    max_rate: 0.0
    persistence: 1
    late_after: 0.2
    input_timeout: 2.0
    ground_frame: base_footprint
    camera_height: 0.0
    camera_pitch: 0.0
    camera_roll: 0.0
    rectified: false
    obstacle_height: 0.3
    max_range: 50.0
