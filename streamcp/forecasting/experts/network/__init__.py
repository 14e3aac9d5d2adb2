"""The pretrained network: filters describe a series, and two layers turn that into quantiles."""
