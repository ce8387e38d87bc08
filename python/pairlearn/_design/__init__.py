"""From things to numbers, and from a feature map to priors."""
