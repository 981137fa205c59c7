"""Making models and coresets: `suplid fit` and `suplid coreset`."""
