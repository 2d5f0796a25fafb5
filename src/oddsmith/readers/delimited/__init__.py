"""CSV and its relatives. `file` cuts `lines` into blocks, which `parser` splits as the `dialect` says."""
