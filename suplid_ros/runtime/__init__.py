"""Running torch: devices, transfers, CUDA graphs and files of tensors."""
