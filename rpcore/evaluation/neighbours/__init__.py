"""The comparison without a target: how many of each row's nearest rows a reduction keeps."""
