# The coordinator's --config file. Paths are relative to the volume. Without `data` it trains on the synthetic sample.
workers: 4
out: runs/sample
