# The paper's exact scoring. Pair it with a lowest-LID coreset, which this builds:
#   suplid coreset DATA --params-file paper.yaml -o paper.safetensors
/**:
  ros__parameters:
    k: 400
    m: 400
    N: 0
    guidance: weighted
    superpixels: skimage
    refine: 0
    outlier_share: 0.0
    far_share: 0.0
    grow: 1.0
