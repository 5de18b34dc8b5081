"""Networks that play from pixels. Training them needs the extra `pixels`."""
